// What a stream has recorded, and when it moved, within the stretch that its timeline shows.

import {exactly, listRecordings} from './api.js';
import {site} from './site.js';

const MOST_PAGES = 20;
const ENDS_OF_MOVEMENT = ['motion_ended', 'producer_left', 'source_failed', 'signal_lost'];

/**
 * @param {string} name
 * @param {Stretch} stretch
 * @param {() => boolean} isWanted No more pages are read once it says no.
 * @return {Promise<{spans: Span[], denied: boolean, problem: string}>}
 */
export async function readSpans(name, {from, to}, isWanted) {
  /** @type {Span[]} */
  const spans = [];
  for (let page = 0, next = from; page < MOST_PAGES && isWanted(); page++) {
    const {value, denied, message} =
        await listRecordings(name, {from: exactly(next), to: exactly(to)});
    if (!value) return {spans, denied, problem: `The recordings can't be listed: ${message}`};
    spans.push(...value.spans);
    if (!value.next) return {spans, denied, problem: ''};
    next = value.next;
  }
  const problem = 'There are too many recordings to mark them all. Choose a shorter timeline.';
  return {spans, denied: false, problem};
}

/**
 * @param {string} name
 * @param {Span[]} spans Those that movement began are all that a restart leaves of it.
 * @param {number} now
 * @return {Stretch[]}
 */
export function movementsOf(name, spans, now) {
  /** @type {Stretch[]} */
  const told = [];
  for (const {stream, type, time} of site.events) {
    if (stream !== name) continue;
    const last = told[told.length - 1];
    if (last?.to === now && ENDS_OF_MOVEMENT.includes(type)) last.to = time;
    if (last?.to !== now && type === 'motion_began') told.push({from: time, to: now});
  }
  /** @type {(span: Span) => boolean} */
  const isTold = (span) => told.some(({from, to}) => from <= span.to && to >= span.from);
  return [...told, ...spans.filter((span) => span.when === 'motion' && !isTold(span))];
}

/**
 * @param {Span[]} spans
 * @param {number} time
 * @param {number} slack In seconds.
 * @return {number} A recorded moment if one is that near, so that a short recording can be hit.
 */
export function snap(spans, time, slack) {
  let nearest = Infinity;
  for (const {from, to} of spans) {
    const within = Math.max(from, Math.min(to, time));
    if (Math.abs(within - time) < Math.abs(nearest - time)) nearest = within;
  }
  return Math.abs(nearest - time) <= slack ? nearest : time;
}
