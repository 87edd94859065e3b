// The panel that makes links to a stream. They never hold the token that is signed in.

import {getAsStranger, pageUrl, shareStream, streamUrl} from './api.js';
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
  /** @type {(url: string) => string} */
  const quoted = (url) => `"${url.replace(/&/g, '&amp;')}"`;
  const script = `<script type="module" src=${quoted(pageUrl('mjpegd.js').href)}></script>`;
  const element = `<mjpegd-video src=${quoted(streamUrl(name, '', query))}></mjpegd-video>`;
  return [
    snippet('The video', video),
    snippet('The newest picture', streamUrl(name, '/snapshot.jpg', query)),
    snippet('For a web page', `<img src=${quoted(video)} alt="${name}">`),
    snippet('For a page that --cors-origin names, in fewer bytes', `${script}\n${element}`),
  ];
}

/**
 * @param {string} name
 * @param {number} seconds
 * @return {Promise<{query: ?Record<string, string>, text: string}>} No query if it failed.
 */
async function grant(name, seconds) {
  const share = () => shareStream(name, seconds);
  // That this browser needs no token does not mean that other machines need none, so a link is
  // tried for all the same. But nobody is asked for a token when the plain links may do.
  const isOpen = Boolean((await getAsStranger(name)).value);
  const {value, message, denied} = await (isOpen ? share() : asAdmin('Make a link', share));
  if (value) {
    const text = `These show only this stream's pictures, until ${moment(value.expires)}.`;
    return {query: {token: value.token}, text};
  }
  if (!isOpen || !denied) return {query: null, text: `No link was made: ${message}`};
  const text = 'These are its plain links. They never expire, and work only for those who may ' +
      `watch without a token. The server made none that expires: ${message}`;
  return {query: {}, text};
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
