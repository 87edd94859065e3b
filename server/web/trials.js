// Has the server encode one frame of each stream that sends none. It encodes only what is watched,
// so it would not find out that a stream out of sight has no picture, or that it has one again.

import {trySnapshot} from './api.js';
import {site} from './site.js';

const RETRY_MS = 5000;

/** @type {Map<string, {keys: string, at: number}>} The last trial of each stream. */
const tried = new Map();
let busy = false;

/**
 * @param {Stream} stream
 * @return {string} All that decides whether its frames can be encoded.
 */
function keysOf({input, output}) {
  return JSON.stringify([input && [input.size, input.format], output]);
}

/**
 * @param {Stream} stream
 * @return {boolean}
 */
function isDue(stream) {
  // A trial would wake a producer that is on standby.
  if (!stream.live || stream.standby) return false;
  const last = tried.get(stream.name);
  if (stream.error) return !last || performance.now() > last.at + RETRY_MS;
  return !stream.fps_out && !stream.passthrough && (!last || last.keys !== keysOf(stream));
}

/** They go one at a time, so that the status and the tiles keep the browser's connections. */
export async function runTrials() {
  if (busy || site.failure) return;
  for (const name of tried.keys()) {
    if (!site.streams.some((stream) => stream.live && stream.name === name)) tried.delete(name);
  }
  busy = true;
  for (const stream of site.streams.filter(isDue)) {
    if (site.locked || site.failure) break;
    tried.set(stream.name, {keys: keysOf(stream), at: performance.now()});
    await trySnapshot(stream.name);
  }
  busy = false;  // eslint-disable-line require-atomic-updates
}
