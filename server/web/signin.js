// Asks for a token: in the page while it is locked, and otherwise in a dialog.

import {find, instantiate, setTexts} from './dom.js';
import {holdsToken, refresh, signIn, signOut, site} from './site.js';

const KEPT = 'The token is kept, and will be tried when the server is back.';
const INVITATION = 'The admin token can change streams and share them. ' +
    'A stream that has a token of its own is hidden until that is given.';

const gate = find(document, '#gate');
const dialog = /** @type {HTMLDialogElement} */ (find(document, '#sign-in'));

/**
 * @param {HTMLElement} parent
 * @param {() => void} onAccepted
 */
function addForm(parent, onAccepted) {
  const form = /** @type {HTMLFormElement} */ (instantiate('token-form'));
  const input = /** @type {HTMLInputElement} */ (find(form, 'input'));
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    setTexts(form, {'.problem': ''});
    const refusal = await signIn(input.value.trim());
    form.reset();
    setTexts(form, {'.problem': refusal});
    if (!refusal) onAccepted();
  });
  find(parent, '.form').replaceWith(form);
}

/**
 * @param {string} title
 * @param {string} hint
 * @param {string} verb For the button.
 * @return {Promise<boolean>} Whether a token was accepted.
 */
function ask(title, hint, verb) {
  if (!dialog.open) {
    setTexts(dialog, {'h2': title, '.why': hint, '.primary': verb, '.problem': ''});
    dialog.returnValue = '';
    dialog.showModal();
    find(dialog, 'input').focus();
  }
  return new Promise((resolve) => {
    dialog.addEventListener('close', () => resolve(Boolean(dialog.returnValue)), {once: true});
  });
}

/**
 * Makes a request, and asks for the admin token for as long as that is what it lacks.
 * @template T
 * @param {string} verb What the request does, for the dialog's button.
 * @param {() => Promise<import('./api.js').Answer<T>>} request
 * @return {Promise<import('./api.js').Answer<T>>} It comes once the page shows the outcome.
 */
export async function asAdmin(verb, request) {
  let answer = await request();
  // Whoever may change streams is the admin already, or the server has no admin token.
  while (answer.denied && !(site.access && site.access.may_change) &&
         await ask('This needs the admin token', `The server says: ${answer.message}`, verb)) {
    answer = await request();
  }
  if (answer.value) await refresh();
  return answer;
}

export function showSignIn() {
  const opens = site.locked && gate.hidden;
  gate.hidden = !site.locked;
  for (const parent of [gate, dialog]) setTexts(parent, {'.kept': holdsToken() ? KEPT : ''});
  if (!opens) return;
  dialog.close();
  find(gate, 'input').focus();
}

addForm(gate, () => {});
addForm(dialog, () => dialog.close('accepted'));
for (const button of document.querySelectorAll('.sign-in'))
  button.addEventListener('click', () => ask('Sign in', INVITATION, 'Sign in'));
find(document, '#sign-out').addEventListener('click', signOut);
find(dialog, '.close').addEventListener('click', () => dialog.close());
dialog.addEventListener(
    'close', () => /** @type {HTMLFormElement} */ (find(dialog, 'form')).reset());
// A change that waits for a token must not be made once its stream is out of sight.
window.addEventListener('hashchange', () => dialog.close());
