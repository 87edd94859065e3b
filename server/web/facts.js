// The rest of a stream's status, as a list of facts for the large view.

import {create} from './dom.js';
import {count, figure, formatOf, guessesOf, plain} from './words.js';

/**
 * @param {object} options
 * @return {string} Those that are on, as they would be written in a hello.
 */
function keysOf(options) {
  return Object.entries(options)
      .filter(([, value]) => value)
      .map(
          ([key, value]) =>
              value === true ? key : `${key}=${key.endsWith('fps') ? plain(value) : value}`)
      .join(' ');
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
  const {input} = stream;
  const guessed = guessesOf(stream);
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
 * @return {HTMLElement[]} Headings and facts.
 */
export function factsOf(stream) {
  const renditions = stream.renditions.map(
      ({output, rung, delta, viewers, bitrate_out}) => fact(
          (Object.keys(output).length ? keysOf(output) || 'other keys off' : 'Its own') +
              (rung ? `, rung ${rung}` : '') + (delta ? ', as patches' : ''),
          `${count(viewers, 'viewer')}, ${figure(bitrate_out / 1e6)} Mbit/s`));
  const outputs = stream.outputs.flatMap(
      ({url, output, frames_written, frames_dropped}) =>
          [fact(
               url,
               `${frames_written.toLocaleString()} written, ${
                   frames_dropped.toLocaleString()} dropped`),
           create('p', 'hint', keysOf(output)),
  ]);
  return [
    create('h3', '', 'Input'),
    ...(stream.producer ? [fact('Producer', stream.producer)] : []),
    ...(stream.node ? [fact('Node', stream.node)] : []),
    ...inputFacts(stream),
    ...(stream.mask_size ? [fact('Mask drawn on', stream.mask_size.replace('x', '×'))] : []),
    create('h3', '', 'Frames'),
    fact('Received', stream.frames_in.toLocaleString()),
    fact('Encoded', stream.frames_encoded.toLocaleString()),
    fact('Passed through', stream.frames_passed.toLocaleString()),
    fact('Repeated', stream.frames_repeated.toLocaleString()),
    fact('Dropped', stream.frames_dropped.toLocaleString()),
    create('h3', '', 'Renditions'),
    create('p', 'hint', keysOf(stream.output)),
    ...renditions,
    ...(outputs.length ? [create('h3', '', 'Outputs'), ...outputs] : []),
  ];
}
