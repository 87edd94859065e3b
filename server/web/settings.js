// The panel that sets a stream's size, rate and bitrate.

import {changeStream} from './api.js';
import {find, instantiate, setTexts} from './dom.js';
import {forgetOutcome, proofByStatus, report} from './outcome.js';
import {asAdmin} from './signin.js';
import {plain, reachOf} from './words.js';

/** @typedef {HTMLInputElement|HTMLSelectElement} Field */

/**
 * @param {Field} field Its name is the key.
 * @param {Record<string, unknown>} output
 * @return {string}
 */
function textFor({name}, output) {
  const value = output[name];
  return value ? plain(name === 'bitrate' ? Number(value) / 1e6 : value) : '';
}

/**
 * @param {Field} field
 * @return {string|number|null} An empty field clears its key.
 */
function valueOf({name, value, type}) {
  if (!value.trim()) return null;
  if (type !== 'number') return value.trim();
  return Math.round(Number(value) * (name === 'bitrate' ? 1e6 : 1));
}

/**
 * @param {string} name
 * @return {import('./detail.js').Panel}
 */
export function settingsPanel(name) {
  const element = instantiate('settings-panel');
  const fields = /** @type {Field[]} */ ([...element.querySelectorAll('[name]')]);
  const allKeys = fields.map((field) => field.name);
  /** @type {Set<Field>} These keep what was typed, and the others follow the status. */
  const edited = new Set();
  /** @type {Record<string, unknown>} */
  let output = {};
  /** @type {Record<string, string|number|null>} */
  let configured = {};

  function render() {
    for (const field of fields) {
      field.classList.toggle('edited', edited.has(field));
      const text = textFor(field, output);
      if (!edited.has(field) && field.value !== text) field.value = text;
    }
    setTexts(element, {'.pending': edited.size ? 'Not applied yet' : ''});
  }

  for (const field of fields) {
    for (const type of ['input', 'change']) {
      field.addEventListener(type, () => {
        // Text that is not yet a number reads as empty, and must not be wiped for that.
        const differs = field.value !== textFor(field, output) || field.validity.badInput;
        edited[differs ? 'add' : 'delete'](field);
        render();
      });
    }
  }

  /** @param {Record<string, string|number|null>} keys */
  async function send(keys) {
    const sent =
        fields.filter(({name: key}) => key in keys).map((field) => ({field, text: field.value}));
    const answer = await asAdmin('Apply', () => changeStream(name, keys));
    report(element, 'changed', answer, proofByStatus(name, keys), () => {
      // What has been typed since then is still to be applied.
      for (const {field, text} of sent) {
        if (field.value === text) edited.delete(field);
      }
      render();
    });
  }

  find(element, 'form').addEventListener('submit', (event) => {
    event.preventDefault();
    if (edited.size)
      send(Object.fromEntries([...edited].map((each) => [each.name, valueOf(each)])));
  });
  find(element, '.revert').addEventListener('click', () => {
    for (const field of edited) field.value = '';
    edited.clear();
    forgetOutcome(element);
    render();
  });
  find(element, '.reset').addEventListener('click', () => {
    send(Object.fromEntries(allKeys.map((key) => [key, configured[key]])));
  });

  return {
    element,
    show(stream) {
      ({output, configured} = stream);
      setTexts(element, {'.reach': reachOf(stream, allKeys)});
      render();
    },
  };
}
