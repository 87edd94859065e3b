// Works out which streams are down, since when, and why. The server forgets a stream a minute after
// its producer has left, so those are told from its events, and from what the page saw.

import {Stored} from './storage.js';
import {noteBlanks, troublesOf} from './troubles.js';

/**
 * @typedef {object} Outage
 * @property {?number} since In Unix seconds; null if it is not known.
 * @property {string} producer
 * @property {string} reason
 * @property {number} known When the latest of this was learned.
 */

/**
 * A stream on the wall.
 * @typedef {object} Entry
 * @property {string} name
 * @property {?Stream} stream It is null once the server has forgotten it.
 * @property {?Outage} outage
 * @property {import('./troubles.js').Trouble[]} troubles
 * @property {?number} [stillAt] When its one picture was uploaded, which is no outage.
 * @property {number} [removedAt] One with an output or a port stays listed when it is removed.
 */

const LOSSES = ['producer_left', 'source_failed', 'signal_lost'];
const STILL = 'it closed the connection after one picture';
const UNEXPLAINED = 'the server no longer lists it, as after a restart';
// Producers that take a new name each time must not fill a page that stays open for months.
const MOST_GONE = 200;

/**
 * What to say of each stream once it is not listed.
 * @type {Map<string, Outage>}
 */
const remembered = new Map();
/** @type {[string, number][]} */
const NONE = [];
const dismissed = new Stored('localStorage', 'dismissed', NONE);

/** @return {Map<string, number>} For each stream, the `known` of the outage that was dismissed. */
function dismissals() {
  dismissed.load();  // Another tab may have dismissed some.
  return new Map(dismissed.value);
}

/**
 * @param {SiteEvent[]} events
 * @return {{losses: Map<string, Outage>, removed: Map<string, number>}} How each stream ended, if
 *     it has had no frames since.
 */
function readHistory(events) {
  /** @type {Map<string, Outage>} */
  const losses = new Map();
  /** @type {Map<string, number>} */
  const removed = new Map();
  for (const {time, type, stream: name, producer, message} of events) {
    if (!name) continue;
    if (type === 'producer_came') {
      losses.delete(name);
      removed.delete(name);
    } else if (type === 'stream_removed') {
      losses.delete(name);
      removed.set(name, time);
    } else if (LOSSES.includes(type)) {
      const {since = time, producer: earlier = ''} = losses.get(name) || {};
      losses.set(name, {since, producer: producer || earlier, reason: message, known: time});
      removed.delete(name);
    }
  }
  return {losses, removed};
}

/**
 * @param {Stream} stream
 * @param {Outage|undefined} loss What else is known. It dates a stream that had no frame.
 * @param {number} now
 * @return {Outage} For a stream that is live, it is what to say if it vanishes.
 */
function outageOf({live, last_live, producer, reason}, loss, now) {
  return {
    since: last_live || (loss ? loss.since : null),
    producer: producer || '',
    reason: live || !reason ? UNEXPLAINED : reason,
    known: now,
  };
}

/**
 * @param {Entry} entry
 * @return {number}
 */
function rankOf({outage, troubles, removedAt, stillAt}) {
  if (outage) return 0;
  return troubles.length ? 1 : removedAt || stillAt ? 3 : 2;
}

/**
 * @param {Stream[]} streams
 * @param {SiteEvent[]} events
 * @param {number} now
 * @return {Entry[]} First those that are down, then those in trouble, and last the lifeless.
 */
export function takeRoll(streams, events, now) {
  const {losses, removed} = readHistory(events);
  // A server that has restarted dates an outage from its own start, and the page knows better.
  const dated = new Map([...remembered].filter(([name, {since}]) => since && !removed.has(name)));
  for (const [name, loss] of losses) {
    const seen = remembered.get(name);
    if (!seen || seen.reason === UNEXPLAINED || seen.known < loss.known) remembered.set(name, loss);
  }
  for (const name of removed.keys()) remembered.delete(name);

  noteBlanks(streams, now);
  /** @type {Entry[]} */
  const entries = streams.map((stream) => {
    const {name, live} = stream;
    const removedAt = removed.get(name);
    const troubles = troublesOf(stream);
    if (removedAt && !live) return {name, stream, outage: null, troubles, removedAt};
    const outage = outageOf(stream, dated.get(name) || losses.get(name), now);
    remembered.set(name, outage);
    if (outage.reason === STILL)
      return {name, stream, outage: null, troubles, stillAt: outage.since};
    return {name, stream, outage: live ? null : outage, troubles};
  });

  const listed = new Set(streams.map(({name}) => name));
  const hidden = dismissals();
  const gone = [...remembered].filter(([name]) => !listed.has(name));
  gone.sort(([, a], [, b]) => b.known - a.known);
  for (const [name] of gone.splice(MOST_GONE)) remembered.delete(name);
  for (const [name, outage] of gone) {
    if (outage.reason !== STILL && outage.known > (hidden.get(name) || 0))
      entries.push({name, stream: null, outage, troubles: []});
  }
  return entries.sort(
      (a, b) => rankOf(a) - rankOf(b) || a.name.localeCompare(b.name, 'en', {numeric: true}));
}

/**
 * Takes streams that are gone off the wall, until they come and go again.
 * @param {string[]} names
 */
export function dismiss(names) {
  const all = [...dismissals()].filter(([name]) => !names.includes(name));
  for (const name of names) {
    const outage = remembered.get(name);
    if (outage) all.push([name, outage.known]);
  }
  dismissed.set(all.slice(-2 * MOST_GONE));
}

export function forgetOutages() { remembered.clear(); }
