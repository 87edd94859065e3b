// The timeline under a recorded stream, and its controls. Times are by the server's clock, and are
// shown in the browser's time zone.

import {listRecordings} from './api.js';
import {find, instantiate, setTexts} from './dom.js';
import {Playback} from './playback.js';
import {movementsOf, readSpans, snap} from './recordings.js';
import {saveClip} from './saving.js';
import {becomeAdmin} from './signin.js';
import {publish, serverTime, site} from './site.js';
import {token} from './storage.js';
import {drawTrack, shareOf} from './track.js';
import {duration, fromLocalIso, localIso, moment} from './words.js';

const DAY = 86400;
const SNAP_PIXELS = 8;
// The recordings are listed again when this share of the track has gone by.
const STALE_SHARE = 1 / 300;
const MOST_STALE_SECONDS = 60;
/** @type {Record<string, number>} The share of the track by which each key jumps. */
const JUMPS = {
  ArrowUp: 0.01,
  ArrowDown: -0.01,
  PageUp: 0.1,
  PageDown: -0.1,
};
/** @type {Intl.DateTimeFormatOptions & {fractionalSecondDigits: number}} */
const TO_THE_MILLISECOND = {
  day: 'numeric',
  month: 'short',
  hour: 'numeric',
  minute: '2-digit',
  second: '2-digit',
  fractionalSecondDigits: 3,
};
const CLOCK = new Intl.DateTimeFormat([], TO_THE_MILLISECOND);

export class Timeline {
  /**
   * @param {string} name
   * @param {import('./screen.js').Screen} screen
   */
  constructor(name, screen) {
    this.name = name;
    this.element = instantiate('timeline');
    this.track = find(this.element, '.track');
    this.typed = /** @type {HTMLInputElement} */ (find(this.element, '.typed'));
    this.speed = /** @type {HTMLSelectElement} */ (find(this.element, '.speed'));
    this.length = /** @type {HTMLSelectElement} */ (find(this.element, '.length'));
    this.playback = new Playback(name, screen, () => this.showMoment());
    /** @type {Span[]} */
    this.spans = [];
    /** @type {?number} The time at the right of the track, unless that follows the present. */
    this.end = null;
    /** @type {{from?: number, to?: number}} The stretch to save. */
    this.marks = {};
    /** What the spans were listed for, and when. */
    this.listing = {key: '', at: 0, running: false, problem: ''};
    /** Whether the track has been given a length that suits the recordings. */
    this.fitted = false;
    this.dragging = false;
    /** @type {?string} The token with which the recordings were refused. */
    this.refused = null;
    this.saving = false;
    setTexts(this.element, {'.zone': CLOCK.resolvedOptions().timeZone.replace(/_/g, ' ')});
    this.listen();
  }

  /** @param {?Stream} stream */
  show(stream) {
    const {element, playback} = this;
    const right = stream && stream.playback;
    const isClosed =
        (right === 'admin' && !site.access?.may_change) || this.refused === token.value;
    element.hidden = !right;
    element.classList.toggle('closed', isClosed);
    if (!right || isClosed) {
      if (playback.time !== null) playback.goLive();
      this.end = null;
      return;
    }
    if (document.hidden && playback.speed) playback.seek(this.time);
    this.showExtent();
  }

  stop() {
    this.element.hidden = true;
    this.playback.forget();
  }

  /**
   * @private
   * @return {Stretch} What the track stands for.
   */
  get extent() {
    const to = this.end ?? serverTime();
    return {from: to - Number(this.length.value), to};
  }

  /**
   * @private
   * @return {number}
   */
  get time() { return this.playback.time ?? serverTime(); }

  /** @private */
  listen() {
    const {element, playback, track, typed} = this;
    const clicks = {
      '.barred button': () => this.signIn(),
      '.back': () => playback.step(-1, serverTime()),
      '.forth': () => playback.step(1, serverTime()),
      '.play': () => this.toggle(),
      '.live': () => this.goLive(),
      '.earlier': () => this.pan(-0.5),
      '.later': () => this.pan(0.5),
      '.mark-start': () => this.mark('from'),
      '.mark-end': () => this.mark('to'),
      '.clip': () => this.save(),
    };
    for (const [selector, action] of Object.entries(clicks))
      find(element, selector).addEventListener('click', action);
    this.speed.addEventListener('change', () => {
      if (playback.speed) playback.play(Number(this.speed.value));
    });
    this.length.addEventListener('change', () => {
      this.fitted = true;
      if (playback.time !== null) this.centre(playback.time);
      this.showExtent();
    });
    track.addEventListener('keydown', (event) => this.press(event));
    track.addEventListener('pointerdown', (event) => {
      if (event.button) return;
      track.setPointerCapture(event.pointerId);
      this.dragging = true;
      this.point(event);
    });
    track.addEventListener('pointermove', (event) => {
      if (this.dragging) this.point(event);
    });
    track.addEventListener('lostpointercapture', () => this.dragging = false);
    typed.addEventListener('change', () => this.goToTyped());
    typed.addEventListener('keydown', ({key}) => key === 'Enter' && this.goToTyped());
  }

  /** @private */
  async signIn() {
    await becomeAdmin('This stream\'s recordings are only for the admin.');
    this.refused = null;
    publish();
    this.track.focus();
  }

  /**
   * @private
   * @param {PointerEvent} event
   */
  point({clientX}) {
    const {left, width} = this.track.getBoundingClientRect();
    const {from, to} = this.extent;
    const time = from + (to - from) * Math.max(0, Math.min(1, (clientX - left) / width));
    this.end = to;  // The track must not slide under the pointer.
    this.seek(time, (to - from) * SNAP_PIXELS / width);
  }

  /**
   * @private
   * @param {KeyboardEvent} event
   */
  press(event) {
    const {key, altKey, ctrlKey, metaKey} = event;
    const {from, to} = this.extent;
    const jump = JUMPS[key] * (to - from);
    /** @type {Record<string, () => void>} */
    const actions = {
      'ArrowLeft': () => this.playback.step(-1, serverTime()),
      'ArrowRight': () => this.playback.time !== null && this.playback.step(1, serverTime()),
      'Home': () => this.seek(from, to - from),
      'End': () => this.goLive(),
      ' ': () => this.toggle(),
    };
    const action = jump ? () => this.seek(this.time + jump, Math.abs(jump) / 2) : actions[key];
    if (!action || altKey || ctrlKey || metaKey) return;
    event.preventDefault();
    action();
  }

  /** @private */
  goToTyped() {
    const time = fromLocalIso(this.typed.value, this.time);
    // While a year is typed, it passes through 2, 20 and 202.
    if (time > 0) this.seek(time, 1);
  }

  /**
   * @private
   * @param {number} time
   * @param {number} slack How many seconds away a recording may be that is shown in place of a gap.
   */
  seek(time, slack) { this.playback.seek(snap(this.spans, Math.min(time, serverTime()), slack)); }

  /** @private */
  toggle() {
    const {playback} = this;
    if (playback.speed) {
      playback.seek(this.time);
    } else {
      playback.play(Number(this.speed.value));
    }
  }

  /** @private */
  goLive() {
    this.end = null;
    this.playback.goLive();
    this.showExtent();
  }

  /**
   * @private
   * @param {number} time
   */
  centre(time) {
    const end = time + Number(this.length.value) / 2;
    this.end = end < serverTime() ? end : null;
  }

  /**
   * @private
   * @param {number} share Of the track.
   */
  pan(share) {
    const {from, to} = this.extent;
    this.centre(from + (to - from) * (0.5 + share));
    this.showExtent();
  }

  /**
   * @private
   * @param {'from'|'to'} side
   */
  mark(side) {
    const {from = -Infinity, to = Infinity} = this.marks = {...this.marks, [side]: this.time};
    if (from > to) this.marks = {[side]: this.time};
    const [start, end] = [this.marks.from, this.marks.to].map((time) => time && moment(time));
    const whole = start && end && `${start} to ${end}, ${duration(to - from)}`;
    setTexts(this.element, {'.stretch': whole || (start ? `From ${start}` : `Until ${end}`)});
    this.showExtent();
  }

  /** @private */
  async save() {
    const {from, to} = this.marks;
    if (!from || !to) {
      setTexts(this.element, {'.stretch': 'Mark its start and its end first.'});
      return;
    }
    if (this.saving) return;
    this.saving = true;
    setTexts(this.element, {'.stretch': 'Fetching it…'});
    setTexts(this.element, {'.stretch': await saveClip(this.name, {from, to})});
    this.saving = false;
  }

  /** @private */
  showExtent() {
    const {extent, spans, name} = this;
    const {from = this.marks.to, to = from} = this.marks;
    const moved = movementsOf(name, spans, serverTime());
    // Few streams have their movement measured, and the others must not seem to have had none.
    find(this.element, '.legend .moved').hidden = !moved.length;
    drawTrack(this.track, extent, {
      recorded: spans,
      moved,
      chosen: from && to ? [{from, to}] : [],
    });
    this.render();
    this.list();
  }

  /**
   * The track follows a moment that has moved off it.
   * @private
   */
  showMoment() {
    const {time} = this.playback;
    const share = time === null ? 0 : shareOf(this.extent, time);
    if (time !== null && (share < 0 || share > 1) && !this.dragging) {
      this.centre(time);
      this.showExtent();
    } else {
      this.render();
    }
  }

  /** @private */
  render() {
    const {element, playback, track, typed, time} = this;
    const isLive = playback.time === null;
    const share = isLive && this.end === null ? 1 : shareOf(this.extent, time);
    const clock = isLive ? 'Now' : CLOCK.format(1000 * time);
    const needle = find(track, '.needle');
    needle.style.setProperty('--at', String(share));
    needle.hidden = share < 0 || share > 1;
    track.setAttribute('aria-valuenow', time.toFixed());
    // A screen reader would never finish reading it out during a replay.
    track.setAttribute('aria-valuetext', playback.speed ? 'Playing' : clock);
    if (document.activeElement !== typed) typed.value = localIso(time);
    find(element, '.live').setAttribute('aria-pressed', String(isLive));
    for (const selector of ['.play', '.forth'])
      find(element, selector).toggleAttribute('disabled', isLive);
    setTexts(element, {
      '.clock': clock,
      '.play': playback.speed ? 'Pause' : 'Play',
      '.doubt': playback.lack || this.listing.problem,
    });
  }

  /**
   * Lists the recordings if the track has moved, or its end has grown stale.
   * @private
   */
  async list() {
    const keyOf = () => JSON.stringify([this.end, this.length.value, token.value]);
    const {from, to} = this.extent;
    const {key, at, running} = this.listing;
    const patience = Math.min((to - from) * STALE_SHARE, MOST_STALE_SECONDS);
    const isFresh = serverTime() < at + (this.end === null ? patience : MOST_STALE_SECONDS);
    if (site.failure || document.hidden || (key === keyOf() && (running || isFresh))) return;
    const listing = {...this.listing, key: keyOf(), running: true};
    this.listing = listing;
    const isWanted = () => listing === this.listing && !this.element.hidden;
    const {spans, denied, problem} = await readSpans(this.name, {from, to}, isWanted);
    if (!this.fitted && !problem) await this.fit();
    Object.assign(listing, {at: serverTime(), running: false, problem});
    if (!isWanted()) return;
    this.spans = spans;
    if (denied) {
      this.refused = token.value;
      publish();
    } else {
      this.showExtent();
    }
  }

  /**
   * Chooses the shortest length that holds all that is recorded, or else the last day of it.
   * @private
   */
  async fit() {
    this.fitted = true;
    const now = serverTime();
    const [all, today] = await Promise.all([0, now - DAY].map(
        (from) => listRecordings(this.name, {from: from.toFixed(), limit: '1'})));
    const [oldest] = [today, all].flatMap(({value}) => value ? value.spans : []);
    const age = oldest ? now - oldest.from : 0;
    const needed = today.value?.spans.length ? Math.min(age, DAY) : age;
    const options = [...this.length.options].map(({value}) => value);
    if (this.end === null)
      this.length.value = options.find((it) => Number(it) >= needed) || options[options.length - 1];
  }
}
