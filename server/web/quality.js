// The panel that sets a stream's quality.

import {changeStream} from './api.js';
import {find, instantiate, setTexts} from './dom.js';
import {Knob} from './knob.js';
import {proofByStatus, report} from './outcome.js';
import {asAdmin} from './signin.js';
import {figure, reachOf} from './words.js';

// The rate of one second wavers around the bitrate by less than this factor.
const OVERSHOOT = 1.5;

/**
 * @param {Stream} stream
 * @return {string}
 */
function hintFor({passthrough, output: {bitrate, max_bytes}, renditions}) {
  if (passthrough) {
    return 'The camera\'s own JPEGs go out as they came. ' +
        'With a quality, they are encoded again for everyone.';
  }
  const own = renditions.filter(({output, rung}) => !rung && !Object.keys(output).length);
  const taken = Math.max(...own.map(({bitrate_out}) => bitrate_out));
  if (bitrate && taken > OVERSHOOT * bitrate) {
    return `The bitrate of ${figure(bitrate / 1e6)} Mbit/s is not met: the stream takes ` +
        `${figure(taken / 1e6)}. If that lasts, lower its size or its rate.`;
  }
  if (bitrate) {
    return `The bitrate of ${figure(bitrate / 1e6)} Mbit/s is in charge, and quality follows it.`;
  }
  const ceiling = max_bytes ? ` It falls to fit ${max_bytes.toLocaleString()} bytes a frame.` : '';
  return `Changes the stream for everyone.${ceiling}`;
}

/**
 * @param {string} name
 * @return {import('./detail.js').Panel}
 */
export function qualityPanel(name) {
  const element = instantiate('quality-panel');
  const slider = /** @type {HTMLInputElement} */ (find(element, 'input'));
  /** What stands in for the number while that is not in force. */
  let instead = '';
  /** @type {number|string} */
  let configured = 'auto';

  /** @type {(quality: number|string) => Promise<boolean>} */
  const send = async (quality) => {
    const answer = await asAdmin('Apply', () => changeStream(name, {quality}));
    report(element, 'changed', answer, proofByStatus(name, {quality}));
    return !answer.message;
  };
  const knob = new Knob(
      slider, send, (value, held) => setTexts(element, {output: (!held && instead) || `${value}`}));
  find(element, 'button').addEventListener('click', () => send(configured));

  return {
    element,
    show(stream) {
      const {passthrough, output} = stream;
      slider.disabled = Boolean(output.bitrate);
      instead = passthrough ? 'passthrough' : output.bitrate ? 'auto' : '';
      configured = stream.configured.quality;
      knob.show(output.quality);
      const reach = slider.disabled ? '' : reachOf(stream, ['quality']);
      setTexts(element, {'.hint': hintFor(stream), '.reach': reach});
    },
  };
}
