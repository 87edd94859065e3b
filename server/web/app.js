// Starts the page, and shows each of its parts whenever there is news.

import {showDetail} from './detail.js';
import {find, setTexts} from './dom.js';
import {showEvents} from './events.js';
import {showMasthead} from './masthead.js';
import {addRecipes} from './publish.js';
import {showSignIn} from './signin.js';
import {onUpdate, publish, refresh, site} from './site.js';
import {showWall} from './wall.js';

const empty = find(document, '#empty');
const recipes = /** @type {HTMLDetailsElement} */ (find(document, '#publish'));

function showSurroundings() {
  const {locked, version, backend, entries} = site;
  const isEmpty = Boolean(version) && !locked && !entries.length;
  // Only on a change, since the reader may fold and unfold the commands too.
  if (isEmpty === empty.hidden) recipes.open = isEmpty;
  empty.hidden = !isEmpty;
  recipes.hidden = locked || !version;
  setTexts(document, {'#backend': backend, '#version': version && `mjpegd ${version}`});
}

addRecipes(find(recipes, 'ul'));
// The dialogs close before the sign-in takes the focus, which they would keep from it.
[showMasthead, showSurroundings, showWall, showDetail, showEvents, showSignIn].forEach(onUpdate);
window.addEventListener('hashchange', publish);
document.addEventListener('visibilitychange', publish);
refresh();
