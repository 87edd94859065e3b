// A stream's picture, and the words that say how far to trust it. Tiles and the large view each
// have one.

import {streamUrl} from './api.js';
import {create, find, setChildren, setTexts} from './dom.js';
import {MjpegdVideo} from './mjpegd.js';
import {isReduced, shapeOf} from './rendition.js';
import {serverTime, site} from './site.js';
import {adapt, token} from './storage.js';
import {capitalised, duration, headlineOf, moment, onsetOf} from './words.js';

/** @typedef {import('./outages.js').Entry} Entry */

/**
 * @typedef {object} State
 * @property {string} word
 * @property {'good'|'quiet'|'past'|'warn'|'bad'} tone
 * @property {boolean} [frozen] Whether the picture is out of date.
 * @property {string} [headline]
 * @property {string} [reason]
 * @property {string} [more]
 */

const STILL_LISTED = 'It stays listed because it has an output or a port of its own.';
const REDUCED = 'The picture is reduced for this browser, because its link is slow.';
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

/** @return {boolean} Whether the server takes the page for another site's. A banner says so. */
function isDistrusted() { return Boolean(site.access && site.access.origin_refusal); }

/**
 * @param {import('./troubles.js').Trouble} trouble
 * @return {HTMLElement}
 */
function troubleItem(trouble) {
  return create(
      'li', '', create('b', '', headlineOf(trouble)), ' ',
      create('span', 'onset', capitalised(onsetOf(trouble))), ' ',
      create('span', 'whole', trouble.message));
}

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
   * @param {HTMLElement} root It holds `.screen`, `.name`, `.state`, `.notice`,
   *     `.troubles` and `.problems`.
   * @param {Entry} entry
   * @param {() => void} [onResize] It is called when the picture's size changes.
   */
  constructor(root, entry, onResize = () => {}) {
    this.root = root;
    this.entry = entry;
    /** @type {?Record<string, string>} */
    this.keys = null;
    /** Whether the server has no room for a smaller copy, so that the stream's own is played. */
    this.fullSize = false;
    /** @type {?State} While it is set, a `Playback` has the video, and this is what it shows. */
    this.past = null;
    // It is a new element, so that the last stream's picture is not shown for this one.
    this.video = new MjpegdVideo();
    find(root, '.screen').replaceChildren(this.video);
    this.video.addEventListener('resize', () => {
      this.describe();
      onResize();
    });
    this.video.addEventListener('statechange', () => {
      const {state, error} = this.video;
      if (error && state === 'refused' && !this.past) this.fullSize = true;
      this.show(this.entry, this.keys);
    });
  }

  /** @return {number} The picture's width over its height, or 0 if that is not known. */
  get shape() {
    const {frame, canvas} = this.video;
    return frame ? canvas.width / canvas.height : shapeOf(this.entry.stream);
  }

  /**
   * @param {Entry} entry
   * @param {?Record<string, string>} keys The rendition's, or null while nobody can see it.
   */
  show(entry, keys) {
    const {stream} = this.entry = entry;
    const {video} = this;
    this.keys = keys;
    video.token = token.value;
    video.toggleAttribute('snapshots', isDistrusted());
    if (this.past) {
      this.describe();
      return;
    }
    if (!stream || !keys) {
      this.stop();
    } else if (site.failure) {
      // Browsers delay new sockets after failed ones, so none is tried until the server is back.
      if (video.state !== 'playing') this.stop();
    } else if (stream.live) {
      const size = this.fullSize ? {} : keys;
      video.src = streamUrl(stream.name, '', {...size, adapt: adapt.value ? 'on' : 'off'});
    } else {
      // A viewer would keep a stream that is down from expiring. A new count fetches a new still.
      const still = streamUrl(stream.name, '/snapshot.jpg');
      video.src = stream.input ? `${still}#${stream.frames_in}` : '';
    }
    this.describe();
  }

  /** @param {?State} past Null goes back to live. */
  showPast(past) {
    this.past = past;
    this.show(this.entry, this.keys);
  }

  stop() {
    this.video.src = '';
    this.keys = null;
    this.fullSize = false;
  }

  /**
   * @private
   * @return {State}
   */
  state() {
    const {entry: {stream, outage, troubles, removedAt, stillAt}, video} = this;
    if (this.past) return this.past;
    if (site.failure) return {word: 'unknown', tone: 'quiet', frozen: true};
    if (outage) return downState(outage);
    if (removedAt) {
      const headline = `Removed at ${moment(removedAt)}`;
      return {word: 'removed', tone: 'quiet', frozen: true, headline, reason: STILL_LISTED};
    }
    if (stillAt) return {word: 'still', tone: 'quiet', headline: `Sent at ${moment(stillAt)}`};
    if (!stream) return {word: '', tone: 'quiet', frozen: true};
    const [trouble] = troubles;
    if (video.state === 'no-signal' || (trouble && trouble.word === 'no picture'))
      return {word: 'no picture', tone: 'bad', frozen: true};

    const {old, error: failure} = video;
    if (video.state === 'snapshots') {
      if (!old) return {word: 'snapshots', tone: 'warn'};
      return {word: 'refused', tone: 'warn', frozen: true, reason: capitalised(failure)};
    }
    if (video.state === 'stalled' || video.state === 'refused') {
      const {headline, cure: more} = FAULTS[video.state];
      if (!old)
        return {word: 'snapshots', tone: 'warn', headline, reason: 'Showing snapshots.', more};
      const reason = failure ? `Snapshots fail too: ${failure}` : 'Trying snapshots.';
      return {word: video.state, tone: 'warn', frozen: true, headline, reason, more};
    }
    // A tile that was out of sight has an old picture until its video is back.
    if (trouble) return {word: trouble.word, tone: 'bad', frozen: old};
    if (video.state === 'connecting') return {word: 'connecting', tone: 'quiet', frozen: old};
    if (stream.standby) return {word: 'standby', tone: 'good', frozen: old};
    const hasOwnSize = this.keys && this.keys.width && !this.fullSize;
    if (adapt.value && video.state === 'playing' &&
        isReduced(stream, hasOwnSize ? null : video.canvas))
      return {word: 'reduced', tone: 'warn', reason: REDUCED};
    return {word: stream.moving === false ? 'resting' : 'live', tone: 'good', frozen: old};
  }

  /**
   * @private
   * @return {string[]} The stream's errors, but for those that are told elsewhere.
   */
  problems() {
    const {stream, outage, troubles} = this.entry;
    if (!stream) return [];
    const told = [outage ? outage.reason : '', ...troubles.map(({message}) => message)].join('\n');
    // It is a set, since the stream's error is often a rendition's too.
    const errors = new Set([stream.error, ...stream.renditions.map(({error}) => error)]);
    return [...errors].flatMap((text) => text && !told.includes(text) ? [text] : []);
  }

  /** @private */
  describe() {
    const {root, entry} = this;
    const {word, tone, frozen = false, headline = '', reason = '', more = ''} = this.state();
    root.dataset.tone = tone;
    root.classList.toggle('frozen', frozen);
    root.classList.toggle('down', Boolean(entry.outage));
    root.classList.toggle('troubled', entry.troubles.length > 0);
    root.classList.toggle('lifeless', Boolean(entry.outage || entry.removedAt || entry.stillAt));
    root.classList.toggle('reduced', word === 'reduced');
    root.classList.toggle('pictured', Boolean(this.video.frame));
    setTexts(root, {
      '.name': entry.name,
      '.state': word,
      '.notice .headline': headline,
      '.notice .reason': reason,
      '.notice .more': more,
    });
    find(root, '.notice').hidden = !headline && !reason;
    setChildren(find(root, '.troubles'), entry.troubles.map(troubleItem));
    const items = this.problems().map((text) => create('li', 'problem', text));
    setChildren(find(root, '.problems'), items);
  }
}
