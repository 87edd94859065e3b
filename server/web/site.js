// What the page knows of the server. It is read once a second, and handed to whoever listens.

/* eslint require-atomic-updates: off */  // Reads go one at a time, so they can't race.

import {getAccess, listEvents, listStreams} from './api.js';
import {record} from './history.js';
import {forgetOutages, takeRoll} from './outages.js';
import {token} from './storage.js';

/** @typedef {import('./types.js').Stream} Stream */

const POLL_MS = 1000;
// The events and the access are read this often, and at once when there is cause.
const THOROUGH_MS = 5000;

export const site = {
  /** Why the server can't be read. The other fields are then as it left them. */
  failure: '',
  /** Whether the server shows nothing without another token. */
  locked: false,
  /** Whether a token that was signed in has stopped working. */
  lapsed: false,
  /** @type {?import('./types.js').Access} */
  access: null,
  version: '',
  backend: '',
  /** @type {Stream[]} */
  streams: [],
  /** When the streams were asked for, by `performance.now()`. */
  askedAt: 0,
  /** @type {import('./outages.js').Entry[]} */
  entries: [],
  /** @type {import('./types.js').SiteEvent[]} */
  events: [],
};

/** @type {(() => void)[]} */
const listeners = [];
/** @type {?{text: string, settle: (refusal: string) => void}} */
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
  thoroughAt = 0;
  if (!showsAll) forgetStreams();
}

/** An offer that the server can't judge stays, and is tried again. */
async function tryOffer() {
  const tried = offer;
  if (!tried) return;
  const {value, message, denied} = await getAccess(tried.text);
  if (tried !== offer || (!value && !denied)) return;
  offer = null;
  if (!value) {
    tried.settle(`Refused: ${message}`);
  } else if (value.role === 'anyone') {
    tried.settle('This server has no tokens, so there is no need to sign in.');
  } else if (value.role === 'link' || !value.may_view) {
    tried.settle(`Refused: that is a ${value.role} token, which does not open the dashboard.`);
  } else {
    useToken(tried.text, value.role === 'admin');
    tried.settle('');
  }
}

/** @return {Promise<string>} Why nothing more can be read. */
async function readAccess() {
  const {value, message, status, denied} = await getAccess();
  if (denied && token.value) {
    useToken('');
    site.lapsed = true;
    return readAccess();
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
  const listing = site.access && site.access.may_view ? await listStreams() : null;
  if (!listing || listing.denied) {
    thoroughAt = 0;
    if (!thorough) return read();
    site.locked = true;
    forgetStreams();
    return '';
  }
  if (!listing.value) return listing.message;

  // The events are read second, so that they explain whatever the listing lacks.
  const {version, backend, streams} = listing.value;
  if (thorough || outline(streams) !== outline(site.streams)) await readEvents();
  if (thorough) thoroughAt = performance.now() + THOROUGH_MS;
  Object.assign(site, {version, backend, streams, askedAt, locked: false});
  record(streams);
  return '';
}

async function poll() {
  clearTimeout(timer);
  try {
    site.failure = await read();
    if (site.failure) thoroughAt = 0;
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

/**
 * The token replaces the present one only if it works, so that a typo does not cost a good one.
 * @param {string} text
 * @return {Promise<string>} Why it was refused. It waits for a server that is down.
 */
export function signIn(text) {
  return new Promise((settle) => {
    offer = {text, settle};
    refresh();
  });
}

/** @return {boolean} Whether a token waits for the server to come back. */
export function holdsToken() { return Boolean(offer && site.failure); }

export function signOut() {
  offer = null;
  token.set('');
  // A read that is under way would bring back what the token showed.
  polling = polling.finally(() => {
    useToken('');
    site.access = null;
  });
  refresh();
}
