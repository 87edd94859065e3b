// The top of the page: the totals, who is signed in, and what is wrong with the server as a whole.

import {openedName} from './address.js';
import {create, find, setChildren, setTexts} from './dom.js';
import {site} from './site.js';
import {token} from './storage.js';
import {capitalised, figure, headlineOf, moment, onsetOf} from './words.js';

// The tiles tell of the rest, and must not be pushed off the screen.
const MOST_TROUBLES = 3;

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
  return 'The server takes this page for another site\'s, as it does when a proxy changes the Host ' +
      `header. So it refuses changes, and snapshots stand in for video. It says: ${refusal}`;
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

/**
 * @param {string} word
 * @return {number} How many streams have that trouble.
 */
function countOf(word) {
  return site.entries.filter(({troubles}) => troubles.some((each) => each.word === word)).length;
}

function showTotals() {
  const {streams, entries} = site;
  /** @type {(part: (stream: Stream) => number) => number} */
  const sum = (part) => streams.reduce((total, stream) => total + part(stream), 0);
  const live = sum((stream) => Number(stream.live));
  const down = entries.filter(({outage}) => outage).length;
  const blank = countOf('no picture');
  const counts = {
    'down': down,
    'with no picture': blank,
    'not recording': countOf('not recording'),
    'not sending': countOf('not sending'),
  };
  const alarms = Object.entries(counts).flatMap(([word, n]) => n ? [`${n} ${word}`] : []);
  const pills = site.failure ? [] : alarms.map((text) => create('span', '', text));
  setChildren(find(document, '#alarms'), pills);
  setTexts(document, {'#afloat': site.failure ? '' : alarms.join(', ')});
  find(document, '#totals').hidden = !entries.length;
  setTexts(document, {
    '.total-live': `${site.failure ? '?' : live - blank}/${live + down}`,
    '.total-viewers': sum((stream) => stream.viewers).toLocaleString(),
    '.total-bitrate': figure(sum((stream) => stream.bitrate_out) / 1e6),
    '.total-dropped': sum((stream) => stream.frames_dropped).toLocaleString(),
  });
  const alarm = site.failure ? 'no answer' : alarms.join(', ');
  const opened = openedName();
  document.title = `${alarm && `(${alarm}) `}${opened && `${opened} · `}mjpegd`;
}

/** A full disk stops every recording at once, so streams with the same cause share a line. */
function showTroubles() {
  /** @type {Map<string, {first: import('./troubles.js').Trouble, names: Set<string>}>} */
  const causes = new Map();
  for (const {name, troubles} of site.failure ? [] : site.entries) {
    for (const trouble of troubles) {
      const {first = trouble, names = new Set()} = causes.get(headlineOf(trouble)) || {};
      causes.set(
          headlineOf(trouble),
          {first: trouble.since < first.since ? trouble : first, names: names.add(name)});
    }
  }
  const lines = [...causes].slice(0, MOST_TROUBLES).map(([headline, {first, names}]) => {
    const [name, ...others] = names;
    const link = Object.assign(create('a', '', name), {href: `#${name}`});
    const more = others.length ? ` and ${others.length} more` : '';
    return create('li', '', create('b', '', headline), ' (', link, `${more}), ${onsetOf(first)}`);
  });
  setChildren(find(document, '#troubles'), lines);
}

export function showMasthead() {
  const {access, locked} = site;
  showTotals();
  showTroubles();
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

// Once the masthead is scrolled away, a button shows its count of faults, and leads up to them.
const afloat = find(document, '#afloat');
new IntersectionObserver((entries) => {
  afloat.hidden = entries[entries.length - 1].isIntersecting;
}).observe(find(document, '.masthead'));
afloat.addEventListener('click', () => {
  scrollTo(0, 0);
  find(document, '#wall a').focus({preventScroll: true});
});
