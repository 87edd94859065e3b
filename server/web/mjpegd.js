// The element <mjpegd-video src="/streams/NAME">, which plays a stream of mjpegd. Other sites load
// this file alone, so it imports nothing. docs/element.md is its manual.

/**
 * @typedef {object} Stamp
 * @property {?number} timestamp When the frame reached the server, in Unix seconds.
 * @property {?number} sequence
 * @property {?number} pts
 * @property {unknown} meta
 * @property {?string} metaText The JSON itself, in which large numbers have all their digits.
 */
/** @typedef {{picture: Uint8Array|HTMLImageElement, stamp: Stamp}} Frame */
/**
 * @typedef {'off'|'connecting'|'playing'|'no-signal'|'stalled'|'refused'|'snapshots'|'still'|
 *     'ended'} State
 */

const FIRST_FRAME_MS = 4000;
const RECONNECT_MS = 250;
const RETRY_MS = 5000;
const SNAPSHOT_MS = 1000;
const SNAPSHOT_LATE_MS = 5000;
const SNAPSHOT_TIMEOUT_MS = 15000;
// With `adapt`, a picture that rests may come only every 4 s, and then it must travel.
const LEAST_PATIENCE_MS = 6000;
const MOST_PATIENCE_MS = 60000;
const RECORD_BYTES = 12;
const NORMAL_CLOSURE = 1000;
const NO_STAMP = {
  timestamp: null,
  sequence: null,
  pts: null,
  meta: null,
  metaText: null,
};

/**
 * @param {Uint8Array} old The last JPEG of this connection.
 * @param {Uint8Array} message A whole JPEG, or a patch to `old`.
 * @return {Uint8Array} The new JPEG, which is `old` itself if nothing has changed.
 */
function applyPatch(old, message) {
  if (message[0] !== 0) return message;
  if (message.length === 1) return old;
  const numbers = new DataView(message.buffer);
  const jpeg = new Uint8Array(old.length + message.length);
  let read = 0;
  let written = 0;
  /** @type {(bytes: Uint8Array) => void} */
  const append = (bytes) => {
    jpeg.set(bytes, written);
    written += bytes.length;
  };
  for (let at = 1; at < message.length;) {
    const [keep, skip, add] = [0, 4, 8].map((offset) => numbers.getUint32(at + offset, true));
    at += RECORD_BYTES;
    if (read + keep + skip > old.length || at + add > message.length)
      throw new RangeError('a patch does not fit the picture before it');
    append(old.subarray(read, read + keep));
    append(message.subarray(at, at + add));
    read += keep + skip;
    at += add;
  }
  append(old.subarray(read));
  return jpeg.subarray(0, written);
}

/**
 * @param {URL} src A stream's address, or that of its video or its snapshot.
 * @param {string} file
 * @param {Record<string, string>} keys They join those of `src`, unless they are empty.
 * @return {string} The address of that file of the stream.
 */
function addressOf(src, file, keys) {
  const url = new URL(src.href);
  const stream = url.pathname.match(/^(.*\/streams\/[^/]+)(\/(stream\.mjpg|snapshot\.jpg|ws)?)?$/);
  url.pathname = `${stream ? stream[1] : url.pathname}/${file}`;
  url.hash = '';
  for (const [key, value] of Object.entries(keys)) {
    if (value) url.searchParams.set(key, value);
  }
  return url.href;
}

/**
 * @param {Response} response A snapshot.
 * @return {Promise<{picture: Uint8Array, stamp: Stamp}>}
 */
export async function readSnapshot(response) {
  const {headers} = response;
  const [timestamp, sequence, pts, meta] = ['X-Timestamp', 'X-Sequence', 'X-Pts', 'X-Meta'].map(
      (name) => JSON.parse(headers.get(name) || 'null'));
  const picture = new Uint8Array(await response.arrayBuffer());
  return {picture, stamp: {timestamp, sequence, pts, meta, metaText: headers.get('X-Meta')}};
}

/**
 * @param {URL} src
 * @param {string} token
 * @return {Promise<Frame & {old: boolean}>} It is rejected with the reason.
 */
async function fetchSnapshot(src, token) {
  const abort = new AbortController();
  setTimeout(() => abort.abort(), SNAPSHOT_TIMEOUT_MS);
  const request = fetch(addressOf(src, 'snapshot.jpg', {stale: 'on'}), {
    headers: token ? {Authorization: `Bearer ${token}`} : {},
    credentials: 'omit',  // Or a 401 would raise the browser's own dialog.
    cache: 'no-store',
    signal: abort.signal,
  });
  const response = await request.catch(() => null);

  if (!response) {
    if (src.origin === location.origin) throw new Error('the server does not answer');
    // A page that --cors-origin does not name may still show pictures, though not read them.
    const picture = new Image();
    picture.src = addressOf(src, 'snapshot.jpg', {token, uncached: `${Date.now()}`});
    abort.signal.onabort = () => picture.removeAttribute('src');
    await picture.decode().catch(() => {
      throw new Error('the server gives no picture');
    });
    return {picture, stamp: NO_STAMP, old: false};
  }
  const {ok, status, headers} = response;
  if (!ok) {
    const {message} = await response.json().catch(() => ({}));
    const usual = status === 401 ? 'the link or token is no longer valid' : `status ${status}`;
    throw new Error(message || usual);
  }
  return {...await readSnapshot(response), old: headers.has('Age') && !src.searchParams.has('at')};
}

// A browser has six connections to a host, and snapshots must leave some to the page.
const lanes = [Promise.resolve(), Promise.resolve(), Promise.resolve()];
let turn = 0;
/** When any socket last opened. */
let openedAt = 0;

/** The live frames of one `src`: by WebSocket, and by snapshots while that fails. */
class Feed {
  /**
   * @param {URL} src
   * @param {string} token
   * @param {(frame: Frame) => void} onFrame
   * @param {(state: State, old: boolean, error: string) => void} onState
   */
  constructor(src, token, onFrame, onState) {
    this.src = src;
    this.token = token;
    this.onFrame = onFrame;
    this.onState = onState;
    /** @type {?WebSocket} */
    this.socket = null;
    this.timer = 0;
    this.heardAt = performance.now();
    /** How long a socket that has stalled is kept. It grows, since the link may only be slow. */
    this.thawMs = RETRY_MS;
    /** @type {?{state: State, old: boolean, error: string}} It is null while no snapshots run. */
    this.polling = null;
  }

  stop() {
    this.hangUp();
    this.polling = null;
  }

  /**
   * The socket has one deadline at a time.
   * @param {number} ms
   * @param {() => void} action
   */
  after(ms, action) {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms);
  }

  hangUp() {
    const {socket} = this;
    clearTimeout(this.timer);
    if (!socket) return;
    this.socket = socket.onmessage = socket.onclose = null;
    // To close it while it connects is logged as an error, so it is given time to open.
    socket.onopen = () => socket.close();
    const wait = socket.readyState === WebSocket.CONNECTING && !this.polling;
    setTimeout(() => socket.close(), wait ? FIRST_FRAME_MS : 0);
  }

  /** @param {Record<string, string>} [keys] They override those of `src`. */
  connect(keys = {}) {
    this.hangUp();
    const url = addressOf(this.src, 'ws', {...keys, delta: 'on', meta: 'on', token: this.token});
    const socket = this.socket = new WebSocket(url.replace(/^http/, 'ws'));
    let jpeg = new Uint8Array();
    /** @type {Stamp & {no_signal: boolean}} */
    let stamp = {...NO_STAMP, no_signal: false};
    socket.binaryType = 'arraybuffer';
    socket.onmessage = ({data}) => {
      if (typeof data === 'string') {
        stamp = JSON.parse(data);
        stamp.metaText = stamp.meta === null ? null : data.replace(/^.*?"meta":(.*)}$/, '$1');
        return;
      }
      try {
        // Each patch builds on the last, so even a card or a frame that is never drawn is applied.
        jpeg = applyPatch(jpeg, new Uint8Array(data));
      } catch (error) {
        this.hangUp();
        this.after(RECONNECT_MS, () => this.connect());
        throw error;
      }
      this.heard();
      const {no_signal: isCard, ...rest} = stamp;
      // The last picture, marked as old, says more than the "no signal" card does.
      if (!isCard) this.onFrame({picture: jpeg, stamp: rest});
      this.onState(isCard ? 'no-signal' : 'playing', isCard, '');
    };
    socket.onopen = () => {
      openedAt = performance.now();
      this.awaitFirstFrame();
    };
    socket.onclose = (event) => {
      this.socket = null;
      this.closed(event, jpeg.length > 0);
    };
    this.awaitFirstFrame();
  }

  /**
   * @param {CloseEvent} event
   * @param {boolean} worked Whether the socket brought a frame.
   */
  closed(event, worked) {
    this.after(worked ? RECONNECT_MS : RETRY_MS, () => this.connect());
    if (!worked) this.poll('refused');
  }

  /** @param {number} [waited] The milliseconds that the socket has had already. */
  awaitFirstFrame(waited = 0) {
    const from = performance.now();
    this.after(FIRST_FRAME_MS, () => {
      // Chromium spaces the handshakes of many sockets. While others open, this one is in line.
      if (openedAt > from && this.socket?.readyState === WebSocket.CONNECTING &&
          waited < MOST_PATIENCE_MS) {
        this.awaitFirstFrame(waited + FIRST_FRAME_MS);
        return;
      }
      this.after(this.thawMs, () => this.connect());
      this.thawMs = Math.min(2 * this.thawMs, MOST_PATIENCE_MS);
      this.poll('stalled');
    });
  }

  /**
   * Silence may mean a slow stream or a dead link. A new socket tells which, since it starts with
   * the newest frame. The slower the frames come, the later that is tried.
   */
  heard() {
    const now = performance.now();
    const patience = this.polling ? this.thawMs : 3 * (now - this.heardAt);
    this.after(Math.min(Math.max(patience, LEAST_PATIENCE_MS), MOST_PATIENCE_MS), () => {
      this.connect();
    });
    this.heardAt = now;
    this.thawMs = RETRY_MS;
    this.polling = null;
  }

  /**
   * Fetches snapshots until the socket brings a frame. For a still, it stops at the first.
   * @param {State} state
   */
  async poll(state) {
    const running = this.polling;
    const polling = this.polling = running || {state, old: state !== 'still', error: ''};
    const isWanted = () => polling === this.polling;
    /** @type {(news: Partial<typeof polling>) => void} */
    const tell = (news) => {
      Object.assign(polling, news);
      if (isWanted()) this.onState(polling.state, polling.old, polling.error);
    };
    const fetchOne = async () => {
      if (!isWanted()) return;
      const frame = await fetchSnapshot(this.src, this.token);
      if (isWanted()) this.onFrame(frame);
      tell({old: frame.old, error: ''});
    };
    tell({state});
    while (!running && isWanted()) {
      const late = setTimeout(() => tell({old: true}), SNAPSHOT_LATE_MS);
      turn = (turn + 1) % lanes.length;
      lanes[turn] = lanes[turn].then(fetchOne).catch(({message}) => {
        tell({old: true, error: message});
      });
      await lanes[turn];
      clearTimeout(late);
      if (state === 'still' && !polling.error) return;
      await new Promise((resolve) => setTimeout(resolve, polling.error ? RETRY_MS : SNAPSHOT_MS));
    }
  }
}

/** Recorded frames. Silence may be a gap, and a live snapshot would be the wrong picture. */
class Replay extends Feed {
  /** @param {ConstructorParameters<typeof Feed>} parts */
  constructor(...parts) {
    super(...parts);
    this.startedAt = performance.now();
    /** The time of the last frame, and what that was when this socket was opened. */
    this.reached = this.resumedAt = 0;
    const {onFrame} = this;
    /** @param {Frame} frame */
    this.onFrame = (frame) => {
      this.reached = frame.stamp.timestamp || this.reached;
      onFrame(frame);
    };
  }

  /** A socket that has broken is followed by one that goes on from its last frame. */
  connect() {
    const to = Number(this.src.searchParams.get('to'));
    const elapsed = (performance.now() - this.startedAt) / 1000;
    this.resumedAt = this.reached;
    super.connect({
      from: this.reached ? this.reached.toFixed(6) : '',
      to: this.reached && to < 0 ? (to - elapsed).toFixed(3) : '',
    });
  }

  awaitFirstFrame() {}
  heard() {}

  /**
   * @param {CloseEvent} event
   * @param {boolean} worked
   */
  closed({code, reason}, worked) {
    if (code === NORMAL_CLOSURE) {
      this.onState('ended', false, '');
      return;
    }
    const advanced = this.reached > this.resumedAt;
    this.after(advanced ? RECONNECT_MS : RETRY_MS, () => this.connect());
    const cause = reason || (worked ? 'the replay has broken off' : 'the server gives no replay');
    this.onState(advanced ? 'connecting' : 'refused', false, advanced ? '' : cause);
  }
}

// It is no <style> element, which a page's Content-Security-Policy may forbid.
const style = new CSSStyleSheet();
style.replaceSync(`
  :host { display: inline-block; position: relative; max-width: 100%; }
  :host([hidden]), p:empty { display: none; }
  canvas { display: block; width: 100%; height: 100%; object-fit: contain; }
  :host([old]) canvas { filter: grayscale(1) brightness(0.6); }
  p { position: absolute; inset: auto 0 0; margin: 0; padding: 0.4em 0.7em; }
  p { font: 14px system-ui, sans-serif; color: #fff; background: #000c; }
`);

export class MjpegdVideo extends HTMLElement {
  static get observedAttributes() { return ['src', 'snapshots']; }

  constructor() {
    super();
    this.canvas = document.createElement('canvas');
    this.canvas.setAttribute('part', 'picture');
    /** @type {State} */
    this.state = 'off';
    /** Whether the picture is out of date. */
    this.old = false;
    /** Why the last snapshot or the replay failed. */
    this.error = '';
    /** @type {?Stamp} That of the picture on the canvas. */
    this.frame = null;

    /** @private */
    this.notice = document.createElement('p');
    this.notice.setAttribute('part', 'notice');
    this.notice.setAttribute('role', 'status');
    /** @private @type {?Feed} */
    this.feed = null;
    /** @private All that the feed was made from. */
    this.wanted = '';
    /** @private */
    this.secret = '';
    /** @private @type {?Frame} */
    this.newest = null;
    /** @private @type {?Frame} The last that was tried, whether or not it could be decoded. */
    this.drawn = null;
    /** @private @type {?Frame['picture']} What the canvas shows. */
    this.picture = null;
    /** @private */
    this.drawing = false;

    const root = this.attachShadow({mode: 'open'});
    root.adoptedStyleSheets = [style];
    root.append(this.canvas, this.notice);
    // A property that a page set before this file was loaded would hide its setter.
    for (const name of ['src', 'token']) {
      const early = Object.getOwnPropertyDescriptor(this, name);
      if (early && Reflect.deleteProperty(this, name)) Reflect.set(this, name, early.value);
    }
  }

  get src() { return this.getAttribute('src') || ''; }
  set src(value) { this.setAttribute('src', value || ''); }

  /** It is no attribute, so that it stays out of the page's markup. */
  get token() { return this.secret; }
  set token(value) {
    this.secret = value || '';
    this.attributeChangedCallback();
  }

  connectedCallback() { this.attributeChangedCallback(); }
  disconnectedCallback() { this.attributeChangedCallback(); }
  /** It waits, so that several changes, or a move within the page, cost one connection at most. */
  attributeChangedCallback() { queueMicrotask(() => this.restart()); }

  /** @private */
  restart() {
    const src = this.isConnected ? this.src : '';
    const onlySnapshots = this.hasAttribute('snapshots');
    const wanted = JSON.stringify([src, this.token, onlySnapshots]);
    if (wanted === this.wanted) return;
    this.wanted = wanted;
    if (this.feed) this.feed.stop();
    this.feed = this.newest = null;
    if (!src) {
      this.enter('off', Boolean(this.frame), '');
      return;
    }
    try {
      const url = new URL(src, document.baseURI);
      const isStill = /\/streams\/[^/]+\/snapshot\.jpg$/.test(url.pathname);
      const isReplay = !isStill && url.searchParams.has('from');
      const Kind = isReplay ? Replay : Feed;
      this.feed = new Kind(url, this.token, this.receive.bind(this), this.enter.bind(this));
      if (isStill) {
        this.feed.poll('still');
      } else if (!onlySnapshots) {
        this.feed.connect();
        this.enter('connecting', this.old && !isReplay, '');
      } else if (isReplay) {
        this.enter('refused', false, 'a replay needs a WebSocket');
      } else {
        this.feed.poll('snapshots');
      }
    } catch (error) {
      this.enter('refused', true, `src can't be opened: ${/** @type {Error} */ (error).message}`);
    }
  }

  /**
   * @private
   * @param {State} state
   * @param {boolean} old
   * @param {string} error
   */
  enter(state, old, error) {
    if (state === this.state && old === this.old && error === this.error) return;
    Object.assign(this, {state, old, error});
    this.describe();
    this.dispatchEvent(new Event('statechange'));
  }

  /** @private */
  describe() {
    const {state, old, error, frame} = this;
    const cause = state === 'no-signal' ? 'No signal' : frame ? 'Not live' : 'No picture';
    const time = frame && frame.timestamp && new Date(1000 * frame.timestamp).toLocaleString();
    const text = `${cause}${time ? ` since ${time}` : ''}${error ? `: ${error}` : ''}`;
    this.notice.textContent = old ? text : error && `No replay: ${error}`;
    this.setAttribute('state', state);
    this.toggleAttribute('old', old);
  }

  /**
   * Shows a frame. The dashboard calls it too, with those that it fetches while one drags.
   * @param {Frame} frame
   */
  receive(frame) {
    const {timestamp, sequence} = frame.stamp;
    const last = this.newest && this.newest.stamp;
    this.newest = frame;
    // A new socket, or a snapshot, may bring the last frame again.
    if (!last || !timestamp || timestamp !== last.timestamp || sequence !== last.sequence)
      this.dispatchEvent(new CustomEvent('frame', {detail: frame.stamp}));
    if (!this.drawing) this.drawNewest();
  }

  /**
   * Frames that come during a decode replace each other, so a slow device skips and never lags.
   * @private
   */
  async drawNewest() {
    this.drawing = true;
    while (this.newest && this.newest !== this.drawn) {
      const {picture, stamp} = this.newest;
      const isSame = this.picture === picture;
      this.drawn = this.newest;
      if (!isSame) {
        const source = picture instanceof Uint8Array ? new Blob([picture]) : picture;
        const bitmap = await createImageBitmap(source).catch(() => null);
        if (!bitmap) continue;
        this.picture = picture;
        this.draw(bitmap, stamp);
      }
      this.frame = stamp;
      if (this.old) this.describe();
      this.dispatchEvent(new CustomEvent('draw', {detail: stamp}));
      // To decode faster than the screen shows is waste.
      if (!isSame) await new Promise(requestAnimationFrame);
    }
    this.drawing = false;
  }

  /**
   * @private
   * @param {ImageBitmap} bitmap
   * @param {Stamp} stamp
   */
  draw(bitmap, stamp) {
    const {canvas} = this;
    const {width, height} = bitmap;
    const resized = !this.frame || canvas.width !== width || canvas.height !== height;
    if (resized) Object.assign(canvas, {width, height});
    const context = canvas.getContext('bitmaprenderer');
    if (context) context.transferFromImageBitmap(bitmap);
    bitmap.close();
    this.frame = stamp;
    if (resized) this.dispatchEvent(new Event('resize'));
  }
}

// A page may load this file from several servers.
if (!customElements.get('mjpegd-video')) customElements.define('mjpegd-video', MjpegdVideo);
