// Puts a stream's status into words.

import {create, find, setChildren, setTexts} from './dom.js';

/** @typedef {import('./api.js').Stream} Stream */

/**
 * @param {number} value
 * @return {string} With about as many digits as hold still long enough to read.
 */
export function figure(value) {
  if (value === 0) return '0';
  return value.toFixed(value < 1 ? 2 : value < 100 ? 1 : 0);
}

/**
 * @param {number} number
 * @param {string} noun
 * @return {string}
 */
function count(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? '' : 's'}`;
}

/**
 * @param {object} options
 * @return {string} Those that are on, as they would be written in a hello.
 */
function keysOf(options) {
  return Object.entries(options)
      .filter(([, value]) => value)
      .map(([key, value]) => value === true ? key : `${key}=${value}`)
      .join(' ');
}

/**
 * @param {Stream} stream
 * @return {string}
 */
export function formatOf({input}) {
  return input ? `${input.size.replace('x', '×')} ${input.format}` : 'No frame yet';
}

/**
 * Fills in what a tile and the large view have in common: the name, the state and the errors.
 * @param {HTMLElement} root
 * @param {Stream} stream
 */
export function showState(root, stream) {
  root.classList.toggle('live', stream.live);
  root.classList.toggle('waiting', !stream.input);
  setTexts(root, {'.name': stream.name, '.state': stream.live ? 'live' : 'no signal'});
  // A set, since the stream's error is often a rendition's too.
  const errors = new Set([
    stream.error,
    ...stream.renditions.map(({error}) => error),
    ...stream.outputs.map(({url, error}) => error && `Output ${url}: ${error}`),
  ]);
  const items = [...errors].flatMap((text) => text ? [create('li', 'problem', text)] : []);
  setChildren(find(root, '.problems'), items);
}

/**
 * @param {string} term
 * @param {...(Node|string)} value
 * @return {HTMLElement}
 */
function fact(term, ...value) {
  return create('dl', '', create('dt', '', term), create('dd', '', ...value));
}

/**
 * @param {Stream} stream
 * @return {HTMLElement[]}
 */
function inputFacts(stream) {
  const {input, guessed} = stream;
  if (!input) return [fact('Picture', formatOf(stream))];
  /** @type {(key: string) => HTMLElement|string} */
  const mark = (key) => guessed.includes(key) ? create('span', 'tag', 'guessed') : '';
  const cures = guessed.map(
      (key) => key === 'range' ? 'If it looks washed out or crushed, give its range.' :
                                 'If reds and greens are off, give its matrix.');
  return [
    fact('Picture', formatOf(stream)),
    fact('Range', mark('range'), input.range),
    fact('Matrix', mark('matrix'), `BT.${input.matrix}`),
    create('p', 'hint', cures.join(' ')),
  ];
}

/**
 * @param {Stream} stream
 * @return {HTMLElement[]} Headings and facts, for the large view.
 */
export function factsOf(stream) {
  const renditions = stream.renditions.map(
      ({output, rung, viewers, bitrate_out}) => fact(
          (Object.keys(output).length ? keysOf(output) || 'other keys off' : 'Its own') +
              (rung ? `, rung ${rung}` : ''),
          `${count(viewers, 'viewer')}, ${figure(bitrate_out / 1e6)} Mbit/s`));
  const outputs = stream.outputs.map(
      ({url, frames_written, frames_dropped}) => fact(
          url,
          `${frames_written.toLocaleString()} written, ${
              frames_dropped.toLocaleString()} dropped`));
  return [
    create('h3', '', 'Input'),
    ...inputFacts(stream),
    create('h3', '', 'Frames'),
    fact('Received', stream.frames_in.toLocaleString()),
    fact('Encoded', stream.frames_encoded.toLocaleString()),
    fact('Repeated', stream.frames_repeated.toLocaleString()),
    fact('Dropped', stream.frames_dropped.toLocaleString()),
    create('h3', '', 'Renditions'),
    create('p', 'hint', keysOf(stream.output)),
    ...renditions,
    ...(outputs.length ? [create('h3', '', 'Outputs'), ...outputs] : []),
  ];
}
