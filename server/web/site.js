// What the page knows of the server. It is read once a second, and handed to whoever listens.

/* eslint require-atomic-updates: off */  // Reads go one at a time, so they can't race.

import {getAccess, listEvents, listStreams} from './api.js';
import {record} from './history.js';
import {forgetOutages, takeRoll} from './outages.js';
import {token} from './storage.js';

// No other text can be a token, and the browser would not send it.
const TOKEN_FORM = /^[!-~]+$/;
const POLL_MS = 1000;
// The events and the access are read this often, and at once when there is cause.
const THOROUGH_MS = 5000;

export const site = {
  /** Why the server can't be read. The other fields are then as it left them. */
  failure: '',
  /** Whether the server shows nothing without another token. */
  locked: false,
  /** Why it does, in its own words. */
  refusal: '',
  /** Whether a token that was signed in has stopped working. */
  lapsed: false,
  /** @type {?Access} */
  access: null,
  version: '',
  backend: '',
  /** @type {Stream[]} */
  streams: [],
  /** When the streams were asked for, by `performance.now()`. */
  askedAt: 0,
  /** @type {import('./outages.js').Entry[]} */
  entries: [],
  /** @type {SiteEvent[]} */
  events: [],
};

/** @type {(() => void)[]} */
const listeners = [];
/** @type {?{text: string, adminOnly: boolean, settle: (refusal: ?string) => void}} */
let offer = null;
let thoroughAt = 0;
let clockOffset = 0;
let timer = 0;
let polling = Promise.resolve();

/** @return {number} In Unix seconds by the server's clock, which may differ from the browser's. */
export function serverTime() { return Date.now() / 1000 + clockOffset; }

/** @param {() => void} listener */
export function onUpdate(listener) { listeners.push(listener); }

/** Tells the listeners what is known, without asking the server. */
export function publish() {
  site.entries = takeRoll(site.streams, site.events, serverTime());
  for (const listener of listeners) listener();
}

/** What one token showed must not pass for lost under the next. */
function forgetStreams() {
  site.streams = [];
  site.events = [];
  forgetOutages();
}

/**
 * @param {string} text
 * @param {boolean} [showsAll] Whether it shows all that any other token did.
 */
function useToken(text, showsAll = false) {
  token.set(text);
  site.lapsed = false;
  site.refusal = '';
  thoroughAt = 0;
  if (!showsAll) forgetStreams();
}

/**
 * @param {Access} access What a token allows.
 * @param {boolean} adminOnly
 * @return {string} Why that token will not do, if it will not.
 */
function objectionTo({role, may_view}, adminOnly) {
  const kind = role === 'stream' ? 'one stream\'s token' : `a ${role} token`;
  if (adminOnly && role !== 'admin') return `that is ${kind}, and not the admin token`;
  return role === 'link' || !may_view ? `that is ${kind}, which does not open the dashboard` : '';
}

/** An offer that the server can't judge stays, and is tried again. */
async function tryOffer() {
  const tried = offer;
  if (!tried) return;
  const {value, message, denied} = await getAccess(tried.text);
  if (tried !== offer || (!value && !denied)) return;
  offer = null;
  const refusal = value ? objectionTo(value, tried.adminOnly) : message;
  if (value && !refusal) useToken(tried.text, value.role === 'admin');
  tried.settle(refusal);
}

function withdrawOffer() {
  if (offer) offer.settle(null);
  offer = null;
}

/** @return {Promise<string>} Why nothing more can be read. */
async function readAccess() {
  const {value, message, status, denied} = await getAccess();
  if (denied && token.value) {
    useToken('');
    site.lapsed = true;
    return readAccess();
  }
  if (denied) {
    // Under a host name that it does not trust, the server tells nothing without a token.
    Object.assign(site, {access: null, refusal: message});
    return '';
  }
  if (value) site.access = value;
  // At its limit on connections, the server still gives the status to the admin.
  return value || (status && site.access) ? '' : message;
}

async function readEvents() {
  const {value} = await listEvents();
  if (!value) return;
  site.events = value.events;
  clockOffset = value.now - Date.now() / 1000;
}

/**
 * @param {Stream[]} streams
 * @return {string} It changes whenever there must be a new event.
 */
function outline(streams) { return JSON.stringify(streams, ['name', 'live', 'reason']); }

/** @return {Promise<string>} Why the server could not be read. */
async function read() {
  await tryOffer();
  const thorough = performance.now() >= thoroughAt;
  if (thorough) {
    const failure = await readAccess();
    if (failure) return failure;
  }
  const askedAt = performance.now();
  // A refusal is asked for only once, for its words, since the server may log each.
  const listing =
      site.access && (site.access.may_view || !site.refusal) ? await listStreams() : null;
  if (!listing || listing.denied) {
    thoroughAt = 0;
    if (!thorough) return read();
    site.locked = true;
    if (listing) site.refusal = listing.message;
    forgetStreams();
    return '';
  }
  if (!listing.value) return listing.message;

  // The events are read second, so that they explain whatever the listing lacks.
  const {version, backend, streams} = listing.value;
  if (thorough || outline(streams) !== outline(site.streams)) await readEvents();
  if (thorough) thoroughAt = performance.now() + THOROUGH_MS;
  Object.assign(site, {version, backend, streams, askedAt, locked: false, refusal: ''});
  record(streams);
  return '';
}

async function poll() {
  clearTimeout(timer);
  try {
    site.failure = await read();
    if (site.failure) {
      // It may come back with other settings.
      thoroughAt = 0;
      site.refusal = '';
    }
    publish();
  } finally {
    timer = setTimeout(refresh, POLL_MS);
  }
}

/**
 * Reads the server now. Reads go one at a time, so an old answer never replaces a newer one.
 * @return {Promise<void>} It is settled when the page shows the answer.
 */
export function refresh() {
  polling = polling.then(poll, poll);
  return polling;
}

/** Reads the server now, with its events. */
export function recheck() {
  // A read that is under way would put the events off again.
  polling = polling.finally(() => thoroughAt = 0);
  refresh();
}

/**
 * The token replaces the present one only if it works, so that a typo does not cost a good one.
 * @param {string} text
 * @param {boolean} [adminOnly] Whether to refuse every other token.
 * @param {AbortSignal} [signal] It withdraws the token, if that has not been judged yet.
 * @return {Promise<?string>} Why it was refused, or null if it was withdrawn. It waits for a server
 *     that is down.
 */
export function signIn(text, adminOnly = false, signal = undefined) {
  withdrawOffer();
  if (!TOKEN_FORM.test(text)) return Promise.resolve('a token is ASCII, without spaces');
  return new Promise((settle) => {
    const mine = offer = {text, adminOnly, settle};
    if (signal) signal.addEventListener('abort', () => offer === mine && withdrawOffer());
    refresh();
  });
}

/** @return {boolean} Whether a token waits for the server to come back. */
export function holdsToken() { return Boolean(offer && site.failure); }

export function signOut() {
  withdrawOffer();
  token.set('');
  // A read that is under way would bring back what the token showed.
  polling = polling.finally(() => {
    useToken('');
    site.access = null;
  });
  refresh();
}
