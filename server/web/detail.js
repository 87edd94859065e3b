// The large view of the stream that the URL's fragment names.

import {streamUrl} from './api.js';
import {factsOf, showState} from './describe.js';
import {find, setChildren} from './dom.js';
import {historyOf} from './history.js';
import {Player} from './player.js';
import {MEASURES, Plots} from './plots.js';
import {showQuality} from './quality.js';
import {coverWall} from './wall.js';

/** @typedef {import('./api.js').Stream} Stream */

const dialog = /** @type {HTMLDialogElement} */ (find(document, '#detail'));
const canvas = /** @type {HTMLCanvasElement} */ (find(dialog, 'canvas'));
const player = new Player(canvas);
const plots = new Plots(find(dialog, '.plots'), MEASURES);

/** @type {Stream[]} */
let known = [];
let shownName = '';

function update() {
  const stream = known.find(({name}) => `#${name}` === location.hash) || null;
  const name = stream ? stream.name : '';
  if (name !== shownName) player.clear();
  shownName = name;
  document.title = name ? `${name} · mjpegd` : 'mjpegd';
  coverWall(Boolean(stream));
  showQuality(stream);
  if (!stream || document.hidden) {
    player.stop();
  } else {
    player.play(name, '');
  }
  if (!stream) {
    dialog.close();
    return;
  }
  showState(dialog, stream);
  plots.show(historyOf(name));
  setChildren(find(dialog, '.facts'), factsOf(stream));
  for (const link of dialog.querySelectorAll('a')) {
    link.href = streamUrl(name, link.dataset.path || '');
  }
  if (!dialog.open) dialog.showModal();
}

function leave() {
  history.replaceState(null, '', location.pathname + location.search);
  update();
}

/** @param {Stream[]} streams */
export function showDetail(streams) {
  known = streams;
  update();
}

window.addEventListener('hashchange', update);
document.addEventListener('visibilitychange', update);
dialog.addEventListener('cancel', leave);
find(dialog, '.close').addEventListener('click', leave);
find(dialog, '.enlarge').hidden = !document.fullscreenEnabled;
find(dialog, '.enlarge').addEventListener('click', () => canvas.requestFullscreen());
