// The panel that makes links to a stream. They never hold the token that is signed in.

import {getAsStranger, shareStream, streamUrl} from './api.js';
import {find, instantiate, setTexts} from './dom.js';
import {asAdmin} from './signin.js';
import {snippet} from './snippet.js';
import {moment} from './words.js';

/**
 * @param {string} name
 * @param {Record<string, string>} query
 * @return {HTMLElement[]}
 */
function snippetsFor(name, query) {
  const video = streamUrl(name, '/stream.mjpg', query);
  return [
    snippet('The video', video),
    snippet('The newest picture', streamUrl(name, '/snapshot.jpg', query)),
    snippet('For a web page', `<img src="${video.replace(/&/g, '&amp;')}" alt="${name}">`),
  ];
}

/**
 * @param {string} name
 * @param {number} seconds
 * @return {Promise<{query: ?Record<string, string>, text: string}>} No query if it failed.
 */
async function grant(name, seconds) {
  const stranger = await getAsStranger(name);
  if (stranger.value)
    return {query: {}, text: 'Anyone may watch this stream, so its links never expire.'};
  const {value, message} = await asAdmin('Make a link', () => shareStream(name, seconds));
  if (!value) return {query: null, text: `No link was made: ${message}`};
  const text = `These show only this stream's pictures, until ${moment(value.expires)}.`;
  return {query: {token: value.token}, text};
}

/**
 * @param {string} name
 * @return {import('./detail.js').Panel}
 */
export function sharePanel(name) {
  const element = instantiate('share-panel');
  const lifetime = /** @type {HTMLSelectElement} */ (find(element, 'select'));
  /** @type {(items: HTMLElement[], hint: string, problem: string) => void} */
  const render = (items, hint, problem) => {
    find(element, 'ul').replaceChildren(...items);
    setTexts(element, {'.hint': hint, '.problem': problem});
  };
  // Links that stayed would seem to last as long as the menu now says.
  lifetime.addEventListener('change', () => render([], '', ''));
  find(element, 'form').addEventListener('submit', async (event) => {
    event.preventDefault();
    const {query, text} = await grant(name, Number(lifetime.value));
    if (query) {
      render(snippetsFor(name, query), text, '');
    } else {
      render([], '', text);
    }
    element.scrollIntoView({block: 'nearest'});
  });
  return {element, show() {}};
}
