// The panel that sets a stream's size, rate and bitrate.

import {changeStream} from './api.js';
import {find, instantiate, setTexts} from './dom.js';
import {asAdmin} from './signin.js';

/** @typedef {HTMLInputElement|HTMLSelectElement} Field */

/**
 * @param {Field} field Its name is the key.
 * @param {Record<string, unknown>} output
 * @return {string}
 */
function textFor({name}, output) {
  const value = output[name];
  if (name === 'fit') return String(value || 'stretch');
  return value ? String(name === 'bitrate' ? Number(value) / 1e6 : value) : '';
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
  /** @type {Set<Field>} These keep what was typed, and the others follow the status. */
  const edited = new Set();
  /** @type {Record<string, unknown>} */
  let output = {};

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
  find(element, 'form').addEventListener('submit', async (event) => {
    event.preventDefault();
    if (!edited.size) return;
    const sent = [...edited].map((field) => ({field, value: valueOf(field)}));
    const keys = Object.fromEntries(sent.map(({field, value}) => [field.name, value]));
    const {message} = await asAdmin('Apply', () => changeStream(name, keys));
    setTexts(element, {'.problem': message && `Not changed: ${message}`});
    for (const {field, value} of sent) {
      if (!message && valueOf(field) === value) edited.delete(field);
    }
    render();
  });
  find(element, '.revert').addEventListener('click', () => {
    for (const field of edited) field.value = '';
    edited.clear();
    setTexts(element, {'.problem': ''});
    render();
  });

  return {
    element,
    show(stream) {
      output = stream.output;
      render();
    },
  };
}
