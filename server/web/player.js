// Plays a stream on a canvas. It comes over WebSocket, since a browser opens only six HTTP
// connections to a host, and Safari mishandles multipart.

import {streamUrl} from './api.js';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;

export class Player {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext('bitmaprenderer');
    this.name = '';
    this.query = '';
    /** @type {?WebSocket} */
    this.socket = null;
    /** @type {?ArrayBuffer} */
    this.newest = null;
    this.decoding = false;
    this.retryTimer = 0;
    this.retryMs = FIRST_RETRY_MS;
  }

  /**
   * Does nothing if that is playing already.
   * @param {string} name
   * @param {string} query The rendition's keys.
   */
  play(name, query) {
    if (name === this.name && query === this.query) return;
    this.stop();
    this.name = name;
    this.query = query;
    this.connect(query);
  }

  /** Leaves the last picture on the canvas. */
  stop() {
    clearTimeout(this.retryTimer);
    const socket = this.socket;
    if (socket) {
      socket.onmessage = socket.onclose = null;
      // To close it while it connects would be logged as an error.
      socket.onopen = () => socket.close();
      if (socket.readyState === WebSocket.OPEN) socket.close();
    }
    this.socket = this.newest = null;
    this.name = '';
    this.retryMs = FIRST_RETRY_MS;
  }

  clear() {
    if (this.context) this.context.transferFromImageBitmap(null);
  }

  /**
   * @private
   * @param {string} query
   */
  connect(query) {
    let received = false;
    this.socket = new WebSocket(streamUrl(this.name, '/ws', query).replace(/^http/, 'ws'));
    this.socket.binaryType = 'arraybuffer';  // A Blob is dear, and a skipped frame needs none.
    this.socket.onmessage = (event) => {
      received = true;
      this.retryMs = FIRST_RETRY_MS;
      this.newest = event.data;
      if (!this.decoding) this.drawNewest();
    };
    this.socket.onclose = () => {
      // A page can't tell a refused rendition from an outage, so it tries with and without in turn.
      const next = query && !received ? '' : this.query;
      this.retryTimer = setTimeout(() => this.connect(next), this.retryMs);
      this.retryMs = Math.min(2 * this.retryMs, LAST_RETRY_MS);
    };
  }

  /**
   * Frames that come during a decode replace each other, so a slow device skips and never lags.
   * @private
   */
  async drawNewest() {
    this.decoding = true;
    while (this.newest) {
      const {newest, socket} = this;
      this.newest = null;
      const bitmap = await createImageBitmap(new Blob([newest])).catch(() => null);
      if (!bitmap) continue;
      if (socket === this.socket) this.draw(bitmap);
      bitmap.close();
      await new Promise(requestAnimationFrame);  // To decode faster than the screen shows is waste.
    }
    this.decoding = false;
  }

  /**
   * @private
   * @param {ImageBitmap} bitmap
   */
  draw(bitmap) {
    const {canvas} = this;
    if (canvas.width !== bitmap.width) canvas.width = bitmap.width;
    if (canvas.height !== bitmap.height) canvas.height = bitmap.height;
    if (this.context) this.context.transferFromImageBitmap(bitmap);
  }
}
