// The top of the page: the totals, who is signed in, and what is wrong with the server as a whole.

import {find, setTexts} from './dom.js';
import {site} from './site.js';
import {token} from './storage.js';
import {capitalised, figure, moment} from './words.js';

/** @typedef {import('./types.js').Stream} Stream */

const ROLES = {
  anyone: 'Not signed in',
  view: 'Signed in to view',
  publish: 'Signed in to publish',
  admin: 'Signed in as admin',
  stream: 'Signed in to one stream',
  link: 'Signed in by a link',
};

/** @return {string} */
export function failureText() {
  return site.failure && `${capitalised(site.failure)}. The page keeps trying.`;
}

/** @return {string} */
export function guardText() {
  const refusal = site.access && !site.locked && !site.failure && site.access.origin_refusal;
  if (!refusal) return '';
  return 'The server guards against foreign host names, so snapshots stand in for video. ' +
      `${capitalised(refusal)}.`;
}

/** @return {string} */
function reloadText() {
  // Each node of a cluster reloads for itself.
  const reloads = site.events.filter(({type}) => ['reloaded', 'reload_failed'].includes(type));
  const latest = new Map(reloads.map((event) => [event.node, event]));
  const failed = [...latest.values()].find(({type}) => type === 'reload_failed');
  if (!failed) return '';
  const where = failed.node ? ` on ${failed.node}` : '';
  return `The reload at ${moment(failed.time)}${where} failed: ${failed.message}`;
}

function showTotals() {
  const {streams, entries} = site;
  /** @type {(part: (stream: Stream) => number) => number} */
  const sum = (part) => streams.reduce((total, stream) => total + part(stream), 0);
  const live = sum((stream) => Number(stream.live));
  const down = entries.filter(({outage}) => outage).length;
  find(document, '#totals').hidden = !entries.length;
  setTexts(document, {
    '#total-down': down && !site.failure ? `${down} down` : '',
    '.total-live': `${site.failure ? '?' : live}/${live + down}`,
    '.total-viewers': sum((stream) => stream.viewers).toLocaleString(),
    '.total-bitrate': figure(sum((stream) => stream.bitrate_out) / 1e6),
    '.total-dropped': sum((stream) => stream.frames_dropped).toLocaleString(),
  });
  const alarm = site.failure ? '(no answer) ' : down ? `(${down} down) ` : '';
  const opened = location.hash.slice(1);
  document.title = `${alarm}${opened && `${opened} · `}mjpegd`;
}

export function showMasthead() {
  const {access, locked} = site;
  showTotals();
  document.body.classList.toggle('offline', Boolean(site.failure));
  setTexts(document, {
    '#role': access ? ROLES[access.role] : '',
    '.masthead .sign-in': token.value ? 'Change token' : 'Sign in',
    '#outage': failureText(),
    '#guard': guardText(),
    '#reload': reloadText(),
    '#lapsed': site.lapsed ? 'The server no longer accepts the token that was signed in.' : '',
  });
  find(document, '#open-events').hidden = locked;
  find(document, '.masthead .sign-in').hidden =
      locked || Boolean(access && access.role === 'admin');
  find(document, '#sign-out').hidden = !token.value;
}
