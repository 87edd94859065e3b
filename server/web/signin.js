// Asks for a token: in the page while it is locked, and otherwise in a dialog. It also takes the
// one that the page's address brings.

import {takeToken} from './address.js';
import {find, instantiate, setTexts} from './dom.js';
import {holdsToken, refresh, signIn, signOut, site} from './site.js';
import {token} from './storage.js';

const KEPT = 'The token is kept, and will be tried when the server is back.';
const INVITATION = 'The view token shows every stream, and the admin token can also change and ' +
    'share them. A stream\'s own token shows that stream.';

const gate = find(document, '#gate');
const dialog = /** @type {HTMLDialogElement} */ (find(document, '#sign-in'));

/** What the open dialog asks for. Its token is withdrawn when it closes. */
let question = {adminOnly: false, closing: new AbortController()};
/**
 * The token that the address brought, until it is accepted or the user moves on.
 * @type {?{refusal: string, insteadOf: string}}
 */
let brought = null;

/**
 * @param {HTMLElement} parent
 * @param {(text: string) => Promise<?string>} offer It gives what `signIn` does.
 * @param {() => void} onAccepted
 */
function addForm(parent, offer, onAccepted) {
  const form = /** @type {HTMLFormElement} */ (instantiate('token-form'));
  const input = /** @type {HTMLInputElement} */ (find(form, 'input'));
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    setTexts(form, {'.problem': ''});
    const refusal = await offer(input.value.trim());
    if (refusal === null) return;
    form.reset();
    setTexts(form, {'.problem': refusal && `Refused: ${refusal}`});
    if (!refusal) onAccepted();
  });
  find(parent, '.form').replaceWith(form);
}

/**
 * @param {string} title
 * @param {string} hint
 * @param {string} verb For the button.
 * @param {boolean} adminOnly Whether to refuse every other token.
 * @return {Promise<boolean>} Whether a token was accepted.
 */
function ask(title, hint, verb, adminOnly) {
  if (!dialog.open) {
    question = {adminOnly, closing: new AbortController()};
    setTexts(dialog, {'h2': title, '.why': hint, '.primary': verb, '.problem': '', '.kept': ''});
    dialog.returnValue = '';
    dialog.showModal();
    find(dialog, 'input').focus();
  }
  return new Promise((resolve) => {
    dialog.addEventListener('close', () => resolve(Boolean(dialog.returnValue)), {once: true});
  });
}

/**
 * @param {import('./api.js').Answer<unknown>} answer
 * @return {boolean} Whether the admin token would help. A lesser token gets 403, but so does what
 *     is refused to everyone.
 */
function lacksAdmin({denied, status}) {
  const {access} = site;
  if (!denied || !access || access.origin_refusal) return false;
  return status === 401 || !['anyone', 'admin'].includes(access.role);
}

/**
 * Makes a request. If it lacks the admin token, that is asked for, and it is made once more.
 * @template T
 * @param {string} verb What the request does, for the dialog's button.
 * @param {() => Promise<import('./api.js').Answer<T>>} request
 * @return {Promise<import('./api.js').Answer<T>>} It comes once the page shows the outcome.
 */
export async function asAdmin(verb, request) {
  let answer = await request();
  if (lacksAdmin(answer) &&
      await ask('This needs the admin token', `The server says: ${answer.message}`, verb, true)) {
    answer = await request();
  }
  if (answer.value) await refresh();
  return answer;
}

/**
 * Asks for the admin token beforehand, unless the page has that right.
 * @param {string} why
 * @return {Promise<boolean>} Whether it has the right now.
 */
export async function becomeAdmin(why) {
  if (site.access?.may_change) return true;
  const accepted = await ask('This needs the admin token', why, 'Sign in', true);
  if (accepted) await refresh();
  return accepted;
}

async function signInFromAddress() {
  const text = takeToken();
  brought = null;
  if (!text) return;
  const mine = brought = {refusal: '', insteadOf: token.value};
  const refusal = await signIn(text);
  if (refusal) {
    mine.refusal = refusal;
  } else if (brought === mine) {
    brought = null;
  }
  showSignIn();
}

/** @return {string} */
function addressText() {
  if (!brought) return '';
  if (!brought.refusal) return holdsToken() && !site.locked ? KEPT : '';
  return `The token in the address was refused: ${brought.refusal}`;
}

export function showSignIn() {
  const opens = site.locked && gate.hidden;
  gate.hidden = !site.locked;
  if (brought && token.value && token.value !== brought.insteadOf) brought = null;
  setTexts(document, {
    '#address': addressText(),
    '#gate .why': site.refusal && `The server says: ${site.refusal}`,
  });
  for (const parent of [gate, dialog]) setTexts(parent, {'.kept': holdsToken() ? KEPT : ''});
  if (!opens) return;
  dialog.close();
  find(gate, 'input').focus();
}

addForm(gate, signIn, () => {});
addForm(
    dialog, (text) => signIn(text, question.adminOnly, question.closing.signal),
    () => dialog.close('accepted'));
for (const button of document.querySelectorAll('.sign-in'))
  button.addEventListener('click', () => ask('Sign in', INVITATION, 'Sign in', false));
find(document, '#sign-out').addEventListener('click', signOut);
find(dialog, '.close').addEventListener('click', () => dialog.close());
dialog.addEventListener('close', () => {
  question.closing.abort();
  /** @type {HTMLFormElement} */ (find(dialog, 'form')).reset();
});
window.addEventListener('hashchange', () => {
  // A change that waits for a token must not be made once its stream is out of sight.
  dialog.close();
  signInFromAddress();
});
signInFromAddress();
