// A stream's picture by snapshots, for when it is down or its video does not come.

import {getSnapshot} from './api.js';

// A browser has six connections to a host, and the status must never wait for one.
const lanes = [Promise.resolve(), Promise.resolve(), Promise.resolve()];
let turn = 0;
// A request that has taken this long no longer counts as keeping the picture current.
const LATE_MS = 5000;

export class Snapshots {
  /**
   * @param {(jpeg: Blob) => void} onFrame
   * @param {() => void} onChange
   */
  constructor(onFrame, onChange) {
    this.onFrame = onFrame;
    this.onChange = onChange;
    /** @type {?{since: number}} */
    this.pending = null;
    /** @type {?number} The stream's `frames_in` when one was last asked for. */
    this.asked = null;
    this.received = false;
    /** Why the last one failed. */
    this.failure = '';
  }

  /** @return {boolean} Whether they keep the picture up to date. */
  get current() {
    return this.received && !(this.pending && performance.now() > this.pending.since + LATE_MS);
  }

  /**
   * Fetches one if the stream has had a frame since the last.
   * @param {Stream} stream
   * @param {Record<string, string>} keys The rendition's.
   */
  follow({name, input, live, frames_in}, keys) {
    // A failure is tried again only while the stream is live, since it may hold a lane for 5 s.
    if (this.pending || !input || (frames_in === this.asked && !(live && this.failure))) return;
    const pending = this.pending = {since: performance.now()};
    this.asked = frames_in;
    turn = (turn + 1) % lanes.length;
    lanes[turn] = lanes[turn].then(async () => {
      if (pending !== this.pending) return;
      let answer = await getSnapshot(name, keys);
      if (!answer.value && answer.status && keys.width) answer = await getSnapshot(name);
      if (pending !== this.pending) return;
      this.pending = null;
      this.received = Boolean(answer.value);
      this.failure = answer.message;
      if (answer.value) this.onFrame(answer.value.jpeg);
      this.onChange();
    });
  }

  stop() {
    this.pending = this.asked = null;
    this.received = false;
    this.failure = '';
  }
}
