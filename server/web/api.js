// The server's HTTP API. URLs are relative to the page, which a proxy may serve under any path.

import {readSnapshot} from './mjpegd.js';
import {token} from './storage.js';

/**
 * @template T
 * @typedef {object} Answer
 * @property {?T} value It is null if the request failed.
 * @property {string} message Why it failed.
 * @property {number} status It is 0 if nothing came back.
 * @property {boolean} denied Whether another token might do.
 * @property {boolean} unsure Whether the server may have done what was asked, though it failed.
 */

/** @typedef {{picture: Uint8Array, stamp: import('./mjpegd.js').Stamp, old: boolean}} Snapshot */

// The server may take 5 s over a snapshot or a camera's controls, and a large one must travel too.
const TIMEOUT_MS = 15000;
// A server that has frozen must be noticed sooner than that.
const STATUS_TIMEOUT_MS = 6000;
const CLIP_TIMEOUT_MS = 3600000;

/**
 * @param {string} url
 * @param {object} [options]
 * @param {string} [options.method]
 * @param {object} [options.body]
 * @param {string} [options.bearer] A token in place of the one that is signed in.
 * @param {number} [options.timeout]
 * @param {(response: Response) => Promise<unknown>} [options.read]
 * @return {Promise<Answer<any>>}
 */
async function request(url, options = {}) {
  const {method, body, bearer = token.value, timeout = TIMEOUT_MS, read} = options;
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeout);
  try {
    const response = await fetch(url, {
      method,
      body: JSON.stringify(body),
      headers: bearer ? {Authorization: `Bearer ${bearer}`} : {},
      credentials: 'omit',  // Or a 401 would raise the browser's own dialog.
      cache: 'no-store',
      signal: abort.signal,
    });
    const {ok, status} = response;
    const value = await (ok && read ? read(response) : response.json().catch(() => null));
    if (ok && value) return {value, message: '', status, denied: false, unsure: false};
    // An answer without a message is a proxy's, and says nothing about the token.
    const message = value && value.message;
    return {
      value: null,
      message: message || `the server does not answer as it should (status ${status})`,
      status,
      denied: Boolean(message) && [401, 403].includes(status),
      // A node gives 503 when the answer of the stream's own node is lost.
      unsure: !message || status === 503,
    };
  } catch (error) {
    const message = 'the server does not answer';
    return {value: null, message, status: 0, denied: false, unsure: true};
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} path
 * @return {URL} It has no login, even if the page's own address has one.
 */
export function pageUrl(path) {
  const url = new URL(path, location.href);
  url.username = url.password = '';
  return url;
}

/**
 * @param {string} name
 * @param {string} [path] What follows the name.
 * @param {Record<string, string>} [query]
 * @return {string} A whole URL, which has a token only if the query does.
 */
export function streamUrl(name, path = '', query = {}) {
  const url = pageUrl(`streams/${encodeURIComponent(name)}${path}`);
  url.search = new URLSearchParams(query).toString();
  return url.href;
}

/**
 * @param {string} [bearer]
 * @return {Promise<Answer<Access>>}
 */
export function getAccess(bearer) {
  const url = `access?origin=${encodeURIComponent(location.origin)}`;
  return request(url, {bearer, timeout: STATUS_TIMEOUT_MS});
}

/** @return {Promise<Answer<Listing>>} */
export function listStreams() { return request('streams', {timeout: STATUS_TIMEOUT_MS}); }

/** @return {Promise<Answer<{now: number, events: SiteEvent[]}>>} */
export function listEvents() { return request('events', {timeout: STATUS_TIMEOUT_MS}); }

/**
 * @param {string} name
 * @return {Promise<Answer<unknown>>} What someone who has no token is told of the stream.
 */
export function getAsStranger(name) { return request(streamUrl(name), {bearer: ''}); }

/**
 * @param {string} name
 * @param {Record<string, string>} [query] With `at`, it is a recorded frame.
 * @return {Promise<Answer<Snapshot>>} It may be old, so the caller must show whether it is.
 */
export function getSnapshot(name, query = {}) {
  /** @type {(response: Response) => Promise<Snapshot>} */
  const read = async (response) => ({
    ...await readSnapshot(response),
    old: !query.at && Number(response.headers.get('Age')) > 0,
  });
  return request(streamUrl(name, '/snapshot.jpg', {stale: 'on', ...query}), {read});
}

/**
 * @param {number} seconds A Unix time.
 * @return {string} It names a frame exactly.
 */
export function exactly(seconds) { return seconds.toFixed(6); }

/**
 * @param {string} name
 * @param {Record<string, string>} query
 * @return {Promise<Answer<{spans: Span[], next: ?number}>>}
 */
export function listRecordings(name, query) {
  return request(streamUrl(name, '/recordings', query));
}

/**
 * It is fetched, since a link would leave the token in the browser's list of downloads.
 * @param {string} name
 * @param {Stretch} stretch
 * @return {Promise<Answer<Blob>>}
 */
export function getClip(name, {from, to}) {
  const url = streamUrl(name, '/clip.mkv', {from: exactly(from), to: exactly(to)});
  return request(url, {timeout: CLIP_TIMEOUT_MS, read: (response) => response.blob()});
}

/**
 * Has the newest frame encoded, and does not fetch it.
 * @param {string} name
 * @return {Promise<Answer<unknown>>}
 */
export function trySnapshot(name) {
  return request(streamUrl(name, '/snapshot.jpg'), {method: 'HEAD', read: async () => true});
}

/**
 * @param {string} name
 * @param {Record<string, string|number|null>} keys
 * @return {Promise<Answer<unknown>>}
 */
export function changeStream(name, keys) {
  return request(streamUrl(name), {method: 'PATCH', body: keys});
}

/**
 * @param {string} name
 * @return {Promise<Answer<unknown>>}
 */
export function removeStream(name) {
  return request(streamUrl(name), {method: 'DELETE', read: async () => true});
}

/**
 * @param {string} name
 * @param {number} seconds
 * @return {Promise<Answer<{token: string, expires: number}>>}
 */
export function shareStream(name, seconds) {
  return request(streamUrl(name, '/share'), {method: 'POST', body: {seconds}});
}

/**
 * @param {string} name
 * @return {Promise<Answer<Record<string, Control>>>}
 */
export function getControls(name) { return request(streamUrl(name, '/controls')); }

/**
 * @param {string} name
 * @param {Record<string, number>} values
 * @return {Promise<Answer<Record<string, Control>>>}
 */
export function changeControls(name, values) {
  return request(streamUrl(name, '/controls'), {method: 'PATCH', body: values});
}
