// Shows a stream's past on its screen: the frame of one moment, or a replay from there.

import {exactly, getSnapshot, streamUrl} from './api.js';
import {capitalised} from './words.js';

const MOST_STEPS = 8;
const FAST_FPS = '30';

export class Playback {
  /**
   * @param {string} name
   * @param {import('./screen.js').Screen} screen
   * @param {() => void} onChange
   */
  constructor(name, screen, onChange) {
    this.name = name;
    this.screen = screen;
    this.onChange = onChange;
    /** @type {?number} The moment that is shown or asked for. It is null while the view is live. */
    this.time = null;
    /** It is 0 while the picture stands. */
    this.speed = 0;
    /** Why there is no picture of that moment. */
    this.lack = '';
    /** @private It counts changes of mind, which make the answers that are on the way useless. */
    this.turn = 0;
    /** @private @type {?{time: number}} The moment that is to be fetched next. */
    this.sought = null;
    /** @private The frames still to be stepped, which are negative for backward. */
    this.steps = 0;
    /** @private */
    this.fetching = false;
    /** @private @type {?number} The time of the newest frame, which may not be drawn yet. */
    this.arrived = null;

    const {video} = screen;
    video.addEventListener('frame', (event) => {
      this.arrived = /** @type {CustomEvent} */ (event).detail.timestamp;
    });
    video.addEventListener('draw', () => {
      if (!this.speed || this.arrived === null || !video.frame) return;
      this.time = video.frame.timestamp;
      this.lack = '';
      this.tell();
    });
    video.addEventListener('statechange', () => {
      if (!this.speed) return;
      if (video.state === 'refused') {
        this.lack = `It can't be played: ${video.error}`;
        this.pause();
      } else if (video.state === 'ended') {
        this.seek(this.arrived ?? Number(this.time));
      }
    });
  }

  /** @param {number} time */
  seek(time) {
    this.time = time;
    this.sought = {time};
    this.steps = 0;
    this.pause();
    this.fetchFrames();
  }

  /**
   * @param {number} step 1 or -1.
   * @param {number} now It is where a step from the live picture starts.
   */
  step(step, now) {
    this.time = this.time ?? now;
    this.steps += step;
    this.pause();
    this.fetchFrames();
  }

  /** @param {number} speed */
  play(speed) {
    if (this.time === null) return;
    this.forget();
    this.speed = speed;
    this.arrived = null;
    // The server leaves no frame out unless it is asked to, and no link carries them all that fast.
    const query = {
      from: exactly(this.time),
      speed: String(speed),
      ...speed > 1 && { fps: FAST_FPS }
    };
    this.screen.video.src = streamUrl(this.name, '', query);
    this.tell();
  }

  /** @private */
  pause() {
    this.speed = 0;
    this.screen.video.src = '';
    this.tell();
  }

  goLive() {
    // While the server can't be reached, the screen would take a running replay for live video.
    if (this.speed) this.screen.video.src = '';
    this.forget();
    this.time = null;
    this.lack = '';
    this.screen.showPast(null);
    this.onChange();
  }

  /** Ignores the frames that were asked for and have not come. */
  forget() {
    this.turn++;
    this.speed = 0;
    this.sought = null;
    this.steps = 0;
  }

  /** @private */
  tell() {
    const {speed, lack} = this;
    const word = speed ? 'replay' : lack ? 'no frame' : 'recorded';
    this.screen.showPast({word, tone: 'past', frozen: Boolean(lack)});
    this.onChange();
  }

  /**
   * Frames are fetched one at a time, and the latest wish wins, so a drag never lags behind.
   * @private
   */
  async fetchFrames() {
    if (this.fetching) return;
    this.fetching = true;
    while (this.sought || this.steps) {
      const {turn} = this;
      const at = exactly(this.sought ? this.sought.time : Number(this.time));
      const step = this.sought ? 0 : Math.sign(this.steps);
      this.sought = null;
      // A key that is held down must not pile up steps for after it is let go.
      this.steps = Math.sign(this.steps) * Math.min(Math.abs(this.steps - step), MOST_STEPS);
      const {value, status, message} =
          await getSnapshot(this.name, step ? {at, step: String(step)} : {at});
      if (turn !== this.turn) continue;
      if (value) {
        this.screen.video.receive(value);
        if (!this.sought) this.time = value.stamp.timestamp;
        this.lack = '';
      } else if (status !== 404) {
        this.lack = capitalised(message);
      } else if (!step) {
        this.lack = 'Nothing was recorded at this time.';
      } else if (![this.arrived, this.screen.video.frame?.timestamp].includes(this.time)) {
        // The picture is not of this moment, as after a step back from live.
        this.lack = `Nothing was recorded ${step > 0 ? 'after' : 'before'} this time.`;
      }
      this.tell();
    }
    this.fetching = false;
  }
}
