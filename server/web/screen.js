// A stream's picture, and the words that say how far to trust it. Tiles and the large view each
// have one.

import {create, find, setChildren, setTexts} from './dom.js';
import {Painter} from './painter.js';
import {shapeOf} from './rendition.js';
import {serverTime, site} from './site.js';
import {Snapshots} from './snapshots.js';
import {token} from './storage.js';
import {Video} from './video.js';
import {capitalised, duration, moment} from './words.js';

/** @typedef {import('./outages.js').Entry} Entry */

/**
 * @typedef {object} State
 * @property {string} word
 * @property {'good'|'quiet'|'warn'|'bad'} tone
 * @property {boolean} [frozen] Whether the picture is out of date.
 * @property {string} [headline]
 * @property {string} [reason]
 * @property {string} [more]
 */

const STILL_LISTED = 'It stays listed because it has an output or a port of its own.';
const FAULTS = {
  stalled: {
    headline: 'Stalled: the video has stopped coming.',
    cure: 'The stream is live, so look at the network or a proxy between here and the server.',
  },
  refused: {
    headline: 'The WebSocket was refused.',
    cure: 'A proxy in front of the server must pass WebSocket on.',
  },
};

/** @return {boolean} Whether the server distrusts the page's host name. A banner then says so. */
function isDistrusted() { return Boolean(site.access && site.access.origin_refusal); }

/** @return {boolean} A stream that has a token of its own is not guarded by host name. */
function mayHaveVideo() { return !isDistrusted() || Boolean(token.value); }

/**
 * @param {import('./outages.js').Outage} outage
 * @return {State}
 */
function downState({since, producer, reason}) {
  return {
    word: 'down',
    tone: 'bad',
    frozen: true,
    headline: since ? `Down since ${moment(since)}, for ${duration(serverTime() - since)}` : '',
    reason: capitalised(reason),
    more: reason.includes(producer) ? '' : `Producer: ${producer}`,
  };
}

export class Screen {
  /**
   * @param {HTMLElement} root It holds a canvas, `.name`, `.state`, `.notice` and `.problems`.
   * @param {Entry} entry
   * @param {() => void} [onResize] It is called when the picture's size changes.
   */
  constructor(root, entry, onResize = () => {}) {
    this.root = root;
    this.entry = entry;
    this.playing = false;
    // It is a new canvas, so that a frame of the last stream can't be drawn on it late.
    const canvas = /** @type {HTMLCanvasElement} */ (find(root, 'canvas').cloneNode());
    find(root, 'canvas').replaceWith(canvas);
    this.painter = new Painter(canvas, () => {
      this.describe();
      onResize();
    });
    /** @type {(jpeg: ArrayBuffer|Blob) => Promise<void>} */
    const paint = (jpeg) => this.painter.paint(jpeg);
    this.video = new Video(paint, () => this.describe());
    this.snapshots = new Snapshots((jpeg) => {
      if (this.video.state !== 'playing') paint(jpeg);
    }, () => this.describe());
  }

  /** @return {number} The picture's width over its height, or 0 if that is not known. */
  get shape() { return this.painter.shape || shapeOf(this.entry.stream); }

  /**
   * @param {Entry} entry
   * @param {?Record<string, string>} keys The rendition's, or null while nobody can see it.
   */
  show(entry, keys) {
    const {stream} = this.entry = entry;
    const {video, snapshots} = this;
    this.playing = Boolean(keys);
    if (!stream || !keys) {
      this.stop();
    } else if (site.failure) {
      // Browsers delay new sockets after failed ones, so none is tried until the server is back.
      if (video.state !== 'playing') this.stop();
    } else if (!stream.live || !mayHaveVideo()) {
      // A viewer would keep a stream that is down from expiring.
      video.stop();
      snapshots.follow(stream, keys);
    } else {
      video.follow(stream, keys, site.askedAt);
      if (video.state in FAULTS) {
        snapshots.follow(stream, keys);
      } else {
        snapshots.stop();
      }
    }
    this.describe();
  }

  stop() {
    this.video.stop();
    this.snapshots.stop();
  }

  /**
   * @private
   * @return {State}
   */
  state() {
    const {entry: {stream, outage, removedAt}, video, snapshots} = this;
    if (site.failure) return {word: 'unknown', tone: 'quiet', frozen: true};
    if (outage) return downState(outage);
    if (removedAt) {
      const headline = `Removed at ${moment(removedAt)}`;
      return {word: 'removed', tone: 'quiet', frozen: true, headline, reason: STILL_LISTED};
    }
    if (!stream) return {word: '', tone: 'quiet', frozen: true};

    const {current, failure} = snapshots;
    if (this.playing && isDistrusted() && ['off', 'refused'].includes(video.state)) {
      if (current) return {word: 'snapshots', tone: 'warn'};
      return {word: 'refused', tone: 'warn', frozen: true, reason: capitalised(failure)};
    }
    if (video.state === 'stalled' || video.state === 'refused') {
      const {headline, cure: more} = FAULTS[video.state];
      if (current)
        return {word: 'snapshots', tone: 'warn', headline, reason: 'Showing snapshots.', more};
      const reason = failure ? `Snapshots fail too: ${failure}` : 'Trying snapshots.';
      return {word: video.state, tone: 'warn', frozen: true, headline, reason, more};
    }
    if (video.state === 'blank') return {word: 'no picture', tone: 'bad', frozen: true};
    if (video.state === 'connecting') return {word: 'connecting', tone: 'quiet'};
    if (stream.standby) return {word: 'standby', tone: 'good'};
    return {word: stream.moving === false ? 'resting' : 'live', tone: 'good'};
  }

  /**
   * @private
   * @return {string[]} The stream's errors, but for one that is the reason why it is down.
   */
  problems() {
    const {stream, outage} = this.entry;
    if (!stream) return [];
    // It is a set, since the stream's error is often a rendition's too.
    const errors = new Set([
      stream.error,
      ...stream.renditions.map(({error}) => error),
      ...stream.outputs.map(({url, error}) => error && `Output ${url}: ${error}`),
    ]);
    return [...errors].flatMap(
        (text) => text && !(outage && outage.reason.includes(text)) ? [text] : []);
  }

  /** @private */
  describe() {
    const {root, entry} = this;
    const {word, tone, frozen = false, headline = '', reason = '', more = ''} = this.state();
    root.dataset.tone = tone;
    root.classList.toggle('frozen', frozen);
    root.classList.toggle('down', Boolean(entry.outage));
    root.classList.toggle('lifeless', Boolean(entry.outage || entry.removedAt));
    root.classList.toggle('pictured', this.painter.shape > 0);
    setTexts(root, {
      '.name': entry.name,
      '.state': word,
      '.notice .headline': headline,
      '.notice .reason': reason,
      '.notice .more': more,
    });
    find(root, '.notice').hidden = !headline && !reason;
    const items = this.problems().map((text) => create('li', 'problem', text));
    setChildren(find(root, '.problems'), items);
  }
}
