// The quality control of the large view.

import {changeStream} from './api.js';
import {figure} from './describe.js';
import {find, setTexts} from './dom.js';
import {onToken} from './token.js';

/** @typedef {import('./api.js').Stream} Stream */

// A status that was on its way during a change must not pull the slider back.
const SETTLE_MS = 1500;

const section = find(document, '#quality');
const slider = /** @type {HTMLInputElement} */ (find(section, '#quality-input'));
const form = find(section, 'form');

/** @type {?Stream} */
let shown = null;
let wanted = 0;
let heldUntil = 0;
// Changes go one at a time, or the last might not be the last to arrive.
let queue = Promise.resolve();

/**
 * @param {Stream['output']} output
 * @return {string}
 */
function hintFor({bitrate, max_bytes}) {
  if (bitrate) {
    return `The bitrate of ${figure(bitrate / 1e6)} Mbit/s is in charge, and quality follows it.`;
  }
  const ceiling = max_bytes ? ` It falls to fit ${max_bytes.toLocaleString()} bytes a frame.` : '';
  return `Changes the stream for everyone.${ceiling}`;
}

/**
 * @param {Stream} stream
 * @param {number} quality
 * @param {string} [token]
 */
async function send(stream, quality, token) {
  if (quality !== wanted) return;  // A newer change is waiting.
  const {value, message, denied} = await changeStream(stream.name, {quality}, token);
  if (!shown || shown.name !== stream.name) return;
  setTexts(section, {'.problem': message && `Not changed: ${message}`});
  if (!denied && form.contains(document.activeElement)) slider.focus();
  form.hidden = !denied;
  if (quality !== wanted) return;
  heldUntil = 0;
  showQuality(value || shown);
  if (value) heldUntil = performance.now() + SETTLE_MS;
}

/** @param {string} [token] */
function apply(token) {
  const [stream, quality] = [shown, wanted];
  if (stream) queue = queue.then(() => send(stream, quality, token));
}

/** @param {?Stream} stream */
export function showQuality(stream) {
  if (!stream || !shown || stream.name !== shown.name) {
    heldUntil = 0;
    form.hidden = true;
    setTexts(section, {'.problem': ''});
  }
  shown = stream;
  if (!stream) return;
  const {output} = stream;
  slider.disabled = Boolean(output.bitrate);
  if (performance.now() >= heldUntil) slider.valueAsNumber = output.quality;
  setTexts(section, {'output': output.bitrate ? 'auto' : slider.value, '.hint': hintFor(output)});
}

slider.addEventListener('input', () => {
  heldUntil = Infinity;
  setTexts(section, {output: slider.value});
});
// A drag that ends where it began brings no change event.
slider.addEventListener('pointerup', () => heldUntil = performance.now() + SETTLE_MS);
slider.addEventListener('change', () => {
  wanted = slider.valueAsNumber;
  apply();
});
onToken(form, apply);
