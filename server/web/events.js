// The server's events, as a list with the newest first.

import {create, find, setChildren} from './dom.js';
import {site} from './site.js';
import {capitalised, moment} from './words.js';

/** @type {Record<string, [string, string]>} The title and the tone of each type. */
const TYPES = {
  producer_came: ['Frames began', 'good'],
  producer_left: ['Producer left', 'bad'],
  source_failed: ['Source failed', 'bad'],
  signal_lost: ['Signal lost', 'bad'],
  output_failed: ['Output failed', 'bad'],
  output_recovered: ['Output recovered', 'good'],
  motion_began: ['Movement began', 'warn'],
  motion_ended: ['Movement ended', 'quiet'],
  recording_closed: ['Recording finished', 'good'],
  recording_deleted: ['Recording deleted', 'quiet'],
  stream_removed: ['Removed', 'quiet'],
  reloaded: ['Reloaded', 'quiet'],
  reload_failed: ['Reload failed', 'bad'],
};

const dialog = /** @type {HTMLDialogElement} */ (find(document, '#events'));
/** @type {?SiteEvent[]} */
let shown = null;

/**
 * @param {SiteEvent} event
 * @return {HTMLElement}
 */
function itemOf({time, type, stream, producer, message, node, file}) {
  const [title, tone] = TYPES[type] || [capitalised(type.replace(/_/g, ' ')), 'quiet'];
  const sender = producer && !message.includes(producer) ? producer : '';
  const origin = [sender, file, node && `on ${node}`].filter(Boolean).join(' ');
  const text = create('p', '', message, create('span', 'hint', origin && ` (${origin})`));
  const item = create(
      'li', 'event', create('time', '', moment(time)), create('span', 'state', title),
      create('b', '', stream || ''), text);
  item.dataset.tone = tone;
  return item;
}

/**
 * @param {HTMLElement} list
 * @param {SiteEvent[]} events Oldest first.
 */
export function listEventsIn(list, events) {
  const none = create('li', 'hint', 'Nothing has happened since the server started.');
  setChildren(list, events.length ? events.map(itemOf).reverse() : [none]);
}

export function showEvents() {
  if (site.locked) dialog.close();
  if (!dialog.open || shown === site.events) return;
  shown = site.events;
  listEventsIn(find(dialog, 'ul'), shown);
}

find(document, '#open-events').addEventListener('click', () => {
  dialog.showModal();
  showEvents();
});
find(dialog, '.close').addEventListener('click', () => dialog.close());
