// The wall: a tile for each stream, which plays only while it can be seen.

import {formatOf, showState} from './describe.js';
import {find, instantiate, setTexts} from './dom.js';
import {historyOf} from './history.js';
import {Player} from './player.js';
import {MEASURES, Plots} from './plots.js';
import {renditionFor} from './rendition.js';

/** @typedef {import('./api.js').Stream} Stream */

const MOST_COLUMNS = 4;
// Denser pixels than this are not worth their bytes in a tile.
const MOST_DENSITY = 2;

const wall = find(document, '#wall');
/** @type {Map<string, Tile>} */
const tiles = new Map();
let covered = false;

class Tile {
  /** @param {Stream} stream */
  constructor(stream) {
    this.stream = stream;
    this.element = instantiate('tile');
    this.player = new Player(/** @type {HTMLCanvasElement} */ (find(this.element, 'canvas')));
    this.plots =
        new Plots(find(this.element, '.plots'), MEASURES.filter(({key}) => key !== 'drops'));
    find(this.element, 'a').setAttribute('href', `#${stream.name}`);

    this.onScreen = false;
    this.observer = new IntersectionObserver((entries) => {
      this.onScreen = entries[entries.length - 1].isIntersecting;
      this.tune();
    }, {rootMargin: '100px'});
    this.observer.observe(this.element);
  }

  /** @param {Stream} stream */
  show(stream) {
    const {guessed, output, frames_dropped: dropped} = stream;
    this.stream = stream;
    showState(this.element, stream);
    setTexts(this.element, {
      '.setting': output.bitrate ? 'auto quality' : `quality ${output.quality}`,
      '.format': formatOf(stream),
      '.guess': guessed.length ? `${guessed.length > 1 ? 'colour' : guessed[0]} guessed` : '',
      '.dropped': dropped ? `${dropped.toLocaleString()} dropped` : '',
    });
    this.plots.show(historyOf(stream.name));
  }

  /** Starts or stops the video, or changes its size. */
  tune() {
    if (!this.onScreen || covered || document.hidden) {
      this.player.stop();
      return;
    }
    const {clientWidth, clientHeight} = this.player.canvas;
    const density = Math.min(devicePixelRatio, MOST_DENSITY);
    const box = {width: clientWidth * density, height: clientHeight * density};
    this.player.play(this.stream.name, renditionFor(this.stream, box));
  }

  remove() {
    this.onScreen = false;
    this.observer.disconnect();
    this.player.stop();
    this.element.remove();
  }
}

function tuneAll() {
  for (const tile of tiles.values()) tile.tune();
}

/** @param {Stream[]} streams */
export function showWall(streams) {
  for (const [name, tile] of tiles) {
    if (streams.some((stream) => stream.name === name)) continue;
    tile.remove();
    tiles.delete(name);
  }
  const sorted = [...streams].sort((a, b) => a.name.localeCompare(b.name, 'en', {numeric: true}));
  sorted.forEach((stream, index) => {
    const tile = tiles.get(stream.name) || new Tile(stream);
    tiles.set(stream.name, tile);
    // To move a tile would take the focus from it.
    const occupant = wall.children.item(index);
    if (occupant !== tile.element) wall.insertBefore(tile.element, occupant);
    tile.show(stream);
  });
  const columns = Math.min(MOST_COLUMNS, Math.ceil(Math.sqrt(streams.length)));
  wall.dataset.columns = String(columns);
  wall.classList.toggle('crowded', columns > 2);
  tuneAll();
}

/** @param {boolean} value Whether something hides the wall. */
export function coverWall(value) {
  covered = value;
  tuneAll();
}

document.addEventListener('visibilitychange', tuneAll);
