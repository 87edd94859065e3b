// A stream on the wall, which plays only while it can be seen.

import {find, instantiate, setTexts} from './dom.js';
import {MEASURES, Plots} from './plots.js';
import {renditionFor} from './rendition.js';
import {Screen} from './screen.js';
import {codingOf, formatOf, guessesOf} from './words.js';

/** @typedef {import('./outages.js').Entry} Entry */

// Denser pixels than this are not worth their bytes in a tile.
const MOST_DENSITY = 2;

export class Tile {
  /**
   * @param {Entry} entry
   * @param {() => void} onResize It is called when the picture's size changes.
   * @param {() => void} onDismiss
   */
  constructor(entry, onResize, onDismiss) {
    this.entry = entry;
    this.element = instantiate('tile');
    this.screen = new Screen(this.element, entry, onResize);
    this.plots =
        new Plots(find(this.element, '.plots'), MEASURES.filter(({key}) => key !== 'drops'));
    find(this.element, 'a').setAttribute('href', `#${entry.name}`);
    const button = find(this.element, '.dismiss');
    button.setAttribute('aria-label', `Dismiss ${entry.name}`);
    button.addEventListener('click', onDismiss);

    this.covered = false;
    this.onScreen = false;
    this.observer = new IntersectionObserver((entries) => {
      this.onScreen = entries[entries.length - 1].isIntersecting;
      this.play(this.covered);
    }, {rootMargin: '100px'});
    this.observer.observe(this.element);
  }

  /** @param {Entry} entry */
  show(entry) {
    const {stream} = this.entry = entry;
    find(this.element, '.dismiss').hidden = Boolean(stream);
    if (!stream) return;
    const guessed = guessesOf(stream);
    const dropped = stream.frames_dropped;
    setTexts(this.element, {
      '.format': formatOf(stream),
      '.setting': codingOf(stream),
      '.guess': guessed.length ? `${guessed.length > 1 ? 'colour' : guessed[0]} guessed` : '',
      '.dropped': dropped ? `${dropped.toLocaleString()} dropped` : '',
    });
    this.plots.show(stream);
  }

  /** @return {?Record<string, string>} The rendition that it needs, if it can be seen. */
  wanted() {
    const {stream} = this.entry;
    if (!stream || !this.onScreen || this.covered) return null;
    const {clientWidth, clientHeight} = this.screen.video;
    const density = Math.min(devicePixelRatio, MOST_DENSITY);
    return renditionFor(stream, {width: clientWidth * density, height: clientHeight * density});
  }

  /**
   * Starts or stops the video, or changes its size.
   * @param {boolean} covered Whether something hides the wall.
   */
  play(covered) {
    this.covered = covered;
    this.screen.show(this.entry, this.wanted());
  }

  remove() {
    this.onScreen = false;
    this.observer.disconnect();
    this.screen.stop();
    this.element.remove();
  }
}
