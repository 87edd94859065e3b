// The panel with a camera's own controls, such as its brightness and its focus.

import {changeControls, getControls} from './api.js';
import {create, find, instantiate, setTexts} from './dom.js';
import {Knob} from './knob.js';
import {report, settleDoubts} from './outcome.js';
import {asAdmin} from './signin.js';
import {capitalised} from './words.js';

/** @typedef {{element: HTMLElement, show: (control: Control) => void}} Row */

// A camera changes some values itself, but each reading takes it a while.
const REREAD_MS = 5000;

/**
 * @param {Control} control
 * @return {HTMLInputElement|HTMLSelectElement}
 */
function inputFor({type, min, max, step, menu = {}}) {
  if (type === 'menu') {
    const select = document.createElement('select');
    select.append(...Object.entries(menu).map(([value, label]) => new Option(label, value)));
    return select;
  }
  const input = document.createElement('input');
  if (type === 'integer') return Object.assign(input, {type: 'range', min, max, step});
  return Object.assign(input, type === 'switch' ? {type: 'checkbox'} : {type, value: 'Press'});
}

/**
 * @param {string} key
 * @param {Control} control
 * @param {(value: number) => Promise<boolean>} send
 * @return {Row}
 */
function rowFor(key, control, send) {
  const title = capitalised(key.replace(/_/g, ' '));
  const input = Object.assign(inputFor(control), {id: `control-${key}`});
  const label = Object.assign(create('label', '', title), {htmlFor: input.id});
  const element = create('li', control.type, label, input);
  /** @type {(now: Control) => boolean} */
  const enable = (now) => input.disabled = now.read_only || now.inactive;
  if (control.type === 'button') {
    input.addEventListener('click', () => send(1));
    return {element, show: enable};
  }

  const number = create('output', '');
  const reset = Object.assign(document.createElement('button'), {textContent: 'Reset'});
  reset.setAttribute('aria-label', `Reset ${title}`);
  const knob = new Knob(input, send, (value) => {
    if (control.type === 'integer') setTexts(element, {output: `${value}`});
  });
  reset.addEventListener('click', () => knob.set(control.default));
  element.append(number, reset);
  return {
    element,
    show(now) {
      enable(now);
      reset.disabled = input.disabled;
      knob.show(now.value === null ? now.default : now.value);
    },
  };
}

/**
 * @param {string} name
 * @return {import('./detail.js').Panel}
 */
export function controlsPanel(name) {
  const element = /** @type {HTMLDetailsElement} */ (instantiate('controls-panel'));
  /** @type {Map<string, Row>} */
  let rows = new Map();
  let outline = '';
  let readAt = 0;
  let changes = 0;
  /** @type {{controls: Record<string, Control>, askedAt: number}} */
  let reading = {controls: {}, askedAt: 0};

  /** @param {Record<string, Control>} controls */
  function render(controls) {
    const all = Object.entries(controls);
    // Another camera may have been plugged in, or a range may have followed the mode.
    const next = JSON.stringify(all.map(([key, {min, max, menu}]) => [key, min, max, menu]));
    if (next !== outline) {
      outline = next;
      rows = new Map(
          all.map(([key, control]) => [key, rowFor(key, control, (value) => send(key, value))]));
      find(element, 'ul').replaceChildren(...[...rows.values()].map((row) => row.element));
    }
    for (const [key, row] of rows) row.show(controls[key]);
    setTexts(element, {'.hint': all.length ? '' : 'This camera has no controls.'});
  }

  /** @type {(key: string, value: number) => Promise<boolean>} */
  async function send(key, value) {
    const answer = await asAdmin('Apply', () => changeControls(name, {[key]: value}));
    changes++;
    if (answer.value) render(answer.value);
    if (answer.unsure) readAt = 0;
    const proof = {
      shows: () => key in reading.controls && reading.controls[key].value === value,
      askedAt: () => reading.askedAt,
    };
    // A button has no value that would show whether it was pressed.
    const isButton = key in reading.controls && reading.controls[key].type === 'button';
    report(element, isButton ? 'pressed' : 'changed', answer, isButton ? null : proof);
    return Boolean(answer.value);
  }

  async function read() {
    const before = changes;
    const askedAt = performance.now();
    readAt = Infinity;
    const {value, message} = await getControls(name);
    readAt = performance.now() + REREAD_MS;
    if (changes !== before) return;  // The answer to that change is newer.
    find(element, 'ul').hidden = !value;
    if (value) {
      reading = {controls: value, askedAt};
      render(value);
      settleDoubts();
    } else {
      setTexts(element, {'.hint': `They can't be read: ${message}`});
    }
  }

  function readIfDue() {
    if (element.open && !element.hidden && performance.now() >= readAt) read();
  }

  element.addEventListener('toggle', readIfDue);
  return {
    element,
    show({controls}) {
      element.hidden = !controls;
      readIfDue();
    },
  };
}
