// A stream's frames over WebSocket, and whether they come as they should. It is not stream.mjpg,
// since a browser opens only six HTTP connections to a host, and Safari mishandles multipart.

import {socketUrl} from './api.js';
import {adapt} from './storage.js';

const FIRST_FRAME_MS = 4000;
const LATE_MS = 2500;
// A socket that has stalled may only be on a very slow link, so each gets longer than the last.
const FIRST_THAW_MS = 5000;
const LAST_THAW_MS = 30000;
const RETRY_MS = 5000;

/**
 * @param {Stream} stream
 * @return {number} For how many milliseconds the server itself may hold frames back.
 */
function pauseOf({output, moving}) {
  const ceilings = [output.fps, moving ? null : output.idle_fps];
  return Math.max(...ceilings.map((ceiling) => {
    const [frames, seconds = 1] = (ceiling || 'Infinity').split('/').map(Number);
    return 1000 * seconds / frames;
  }));
}

export class Video {
  /**
   * @param {(jpeg: ArrayBuffer) => void} onFrame
   * @param {() => void} onChange It is called when the state changes of itself.
   */
  constructor(onFrame, onChange) {
    this.onFrame = onFrame;
    this.onChange = onChange;
    /**
     * A fault stands until a frame comes, even while a new socket is tried.
     * @type {'off'|'connecting'|'playing'|'blank'|'stalled'|'refused'}
     */
    this.state = 'off';
    this.url = '';
    /** @type {?WebSocket} */
    this.socket = null;
    this.retryAt = 0;
    this.thawMs = FIRST_THAW_MS;
    /** When the next frame will be overdue. */
    this.dueAt = Infinity;
    /** @type {?number} The stream's `frames_in` when the socket had last brought all of them. */
    this.settled = null;
    this.heardAt = 0;
  }

  /**
   * Connects, or checks the socket against the status. It must be called with every status.
   * @param {Stream} stream
   * @param {Record<string, string>} keys The rendition's.
   * @param {number} askedAt When the status was asked for.
   */
  follow(stream, keys, askedAt) {
    const now = performance.now();
    const common = {meta: 'on', adapt: adapt.value ? 'on' : 'off'};
    const url = socketUrl(stream.name, {...keys, ...common});
    if (url !== this.url) {
      this.hangUp();
      this.url = url;
      this.retryAt = 0;
      if (this.state === 'off') this.state = 'connecting';
    }

    // Silence is a fault only while the server is getting frames, since a stream may be slow.
    // A status that is older than the last frame may not count that frame yet.
    if (this.settled === null && askedAt > this.heardAt) this.settled = stream.frames_in;
    if (this.settled !== null && stream.frames_in !== this.settled)
      this.dueAt = Math.min(this.dueAt, now + pauseOf(stream) + LATE_MS);
    if (this.socket && now > this.dueAt) {
      this.state = 'stalled';
      if (now > this.dueAt + this.thawMs) {
        this.hangUp();
        this.thawMs = Math.min(2 * this.thawMs, LAST_THAW_MS);
      }
    }
    if (!this.socket && now >= this.retryAt) this.connect(url, socketUrl(stream.name, common));
  }

  stop() {
    this.hangUp();
    this.url = '';
    this.state = 'off';
  }

  /** @private */
  hangUp() {
    const {socket} = this;
    if (!socket) return;
    this.socket = socket.onmessage = socket.onclose = null;
    // To close it while it connects is logged as an error, so it is given time to open.
    socket.onopen = () => socket.close();
    const wait = socket.readyState === WebSocket.CONNECTING && this.state !== 'stalled';
    setTimeout(() => socket.close(), wait ? FIRST_FRAME_MS : 0);
  }

  /**
   * @private
   * @param {string} url
   * @param {string} plainUrl The same for the stream's own rendition.
   */
  connect(url, plainUrl) {
    let received = false;
    let isCard = false;
    this.dueAt = performance.now() + FIRST_FRAME_MS;
    this.socket = new WebSocket(url);
    this.socket.binaryType = 'arraybuffer';  // A Blob is dear, and a skipped frame needs none.
    this.socket.onmessage = ({data}) => {
      if (typeof data === 'string') {
        isCard = JSON.parse(data).no_signal;
        return;
      }
      received = true;
      this.dueAt = Infinity;
      this.thawMs = FIRST_THAW_MS;
      this.settled = null;
      this.heardAt = performance.now();
      // The page says more than the "no signal" card does, and keeps the last picture.
      if (!isCard) this.onFrame(data);
      this.enter(isCard ? 'blank' : 'playing');
    };
    this.socket.onclose = () => {
      this.socket = null;
      if (!received && url !== plainUrl) {
        // A page is not told why it was refused, and it may have been only the rendition.
        this.connect(plainUrl, plainUrl);
        return;
      }
      this.retryAt = performance.now() + (received ? 0 : RETRY_MS);
      this.enter(received ? 'connecting' : 'refused');
    };
  }

  /**
   * @private
   * @param {Video['state']} state
   */
  enter(state) {
    if (state === this.state) return;
    this.state = state;
    this.onChange();
  }
}
