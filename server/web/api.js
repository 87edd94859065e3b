// The server's HTTP API, and the token that goes with each request. URLs are relative to the page,
// which a proxy may serve under any path.

/**
 * @typedef {object} Input
 * @property {string} size
 * @property {string} format
 * @property {string} rate
 * @property {string} range
 * @property {string} matrix
 */

/**
 * @typedef {object} Output
 * @property {number} quality
 * @property {?number} bitrate
 * @property {?number} max_bytes
 * @property {?string} crop
 * @property {?number} width
 * @property {?number} height
 * @property {?number} rotate
 */

/**
 * @typedef {object} Rendition
 * @property {Partial<Output>} output
 * @property {number} rung
 * @property {number} viewers
 * @property {number} bitrate_out
 * @property {?string} error
 */

/**
 * @typedef {object} Destination
 * @property {string} url
 * @property {number} frames_written
 * @property {number} frames_dropped
 * @property {?string} error
 */

/**
 * @typedef {object} Stream
 * @property {string} name
 * @property {boolean} live
 * @property {number} viewers
 * @property {number} frames_in
 * @property {number} frames_encoded
 * @property {number} frames_repeated
 * @property {number} frames_dropped
 * @property {number} fps_in
 * @property {number} fps_out
 * @property {number} bitrate_out
 * @property {number} delay_ms
 * @property {?Input} input
 * @property {Output} output
 * @property {string[]} guessed
 * @property {Rendition[]} renditions
 * @property {Destination[]} outputs
 * @property {?string} error
 */

/** @typedef {{version: string, backend: string, streams: Stream[]}} Listing */

/**
 * Has either a value or a message. `denied` means that another token might do.
 * @template T
 * @typedef {{value: ?T, message: string, denied: boolean}} Answer
 */

const TIMEOUT_MS = 10000;
// Several servers may share an origin behind a proxy.
const TOKEN_KEY = `mjpegd token ${new URL('.', location.href).pathname}`;

let token = '';
try {
  token = sessionStorage.getItem(TOKEN_KEY) || '';
} catch (error) {
  // Storage is blocked, so a token lasts only as long as the page.
}

/** @param {string} value Empty to forget it. */
export function keepToken(value) {
  token = value;
  try {
    sessionStorage.setItem(TOKEN_KEY, value);
  } catch (error) {
    // As above.
  }
}

/** @return {boolean} */
export function hasToken() { return token !== ''; }

/**
 * @param {string} path
 * @param {RequestInit} options
 * @param {string} bearer Kept only if it works, so that a typo does not cost a good token.
 * @return {Promise<Answer<any>>}
 */
async function request(path, options, bearer) {
  const isNew = bearer !== token;
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(path, {
      ...options,
      headers: bearer ? {Authorization: `Bearer ${bearer}`} : {},
      credentials: 'omit',  // Or a 401 would raise the browser's own dialog.
      signal: abort.signal,
    });
    const body = await response.json().catch(() => null);
    if (response.ok && body) {
      if (isNew) keepToken(bearer);
      return {value: body, message: '', denied: false};
    }
    const message = (body && body.message) || `unexpected answer, status ${response.status}`;
    return {value: null, message, denied: [401, 403].includes(response.status)};
  } catch (error) {
    return {value: null, message: 'the server does not answer', denied: false};
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} [bearer]
 * @return {Promise<Answer<Listing>>}
 */
export function listStreams(bearer = token) { return request('streams', {}, bearer); }

/**
 * @param {string} name
 * @param {Partial<Output>} keys
 * @param {string} [bearer]
 * @return {Promise<Answer<Stream>>}
 */
export function changeStream(name, keys, bearer = token) {
  const options = {method: 'PATCH', body: JSON.stringify(keys)};
  return request(`streams/${encodeURIComponent(name)}`, options, bearer);
}

/**
 * A URL with the token in it, for sockets and links, which can't have a header.
 * @param {string} name
 * @param {string} path What follows the name.
 * @param {string} [query]
 * @return {string}
 */
export function streamUrl(name, path, query = '') {
  const url = new URL(`streams/${encodeURIComponent(name)}${path}`, location.href);
  url.search = query;
  if (token) url.searchParams.set('token', token);
  return url.href;
}
