// Polls the server's status, and hands it to the parts of the page.

import {hasToken, keepToken, listStreams} from './api.js';
import {figure} from './describe.js';
import {showDetail} from './detail.js';
import {find, setTexts} from './dom.js';
import {record} from './history.js';
import {addRecipes} from './publish.js';
import {onToken} from './token.js';
import {showWall} from './wall.js';

/** @typedef {import('./api.js').Stream} Stream */

const POLL_MS = 1000;

const gate = find(document, '#gate');
const empty = find(document, '#empty');
const publish = /** @type {HTMLDetailsElement} */ (find(document, '#publish'));
let pollTimer = 0;

/** @param {Stream[]} streams */
function showTotals(streams) {
  /** @type {(part: (stream: Stream) => number) => number} */
  const sum = (part) => streams.reduce((total, stream) => total + part(stream), 0);
  find(document, '#totals').hidden = !streams.length;
  setTexts(document, {
    '.total-live': `${sum((stream) => Number(stream.live))}/${streams.length}`,
    '.total-viewers': sum((stream) => stream.viewers).toLocaleString(),
    '.total-bitrate': figure(sum((stream) => stream.bitrate_out) / 1e6),
    '.total-dropped': sum((stream) => stream.frames_dropped).toLocaleString(),
  });
}

/**
 * @param {Stream[]} streams
 * @param {boolean} locked
 */
function show(streams, locked) {
  record(streams);
  showTotals(streams);
  showWall(streams);
  showDetail(streams);
  const isEmpty = !locked && !streams.length;
  // Only on a change, since the reader may fold and unfold the commands too.
  if (isEmpty === empty.hidden) publish.open = isEmpty;
  empty.hidden = !isEmpty;
  publish.hidden = locked;
  gate.hidden = !locked;
  find(document, '#forget').hidden = !hasToken();
}

/** @param {string} [token] One that was just typed. */
async function poll(token) {
  const {value, message, denied} = await listStreams(token);
  const offline = !value && !denied;
  clearTimeout(pollTimer);
  // A refused token would only be refused again, so polling waits for the next.
  if (!denied) pollTimer = setTimeout(() => poll(), POLL_MS);
  document.body.classList.toggle('offline', offline);
  setTexts(document, {'#outage': offline ? `Trying again: ${message}.` : ''});
  setTexts(gate, {'.problem': denied && (token || hasToken()) ? `Refused: ${message}` : ''});
  if (value) {
    setTexts(document, {'#backend': value.backend, '#version': `mjpegd ${value.version}`});
    show(value.streams, false);
  } else if (denied) {
    show([], true);
    find(gate, 'input').focus();
  }
}

addRecipes(find(publish, 'ul'));
onToken(find(gate, 'form'), poll);
find(document, '#forget').addEventListener('click', () => {
  keepToken('');
  location.reload();
});
poll();
