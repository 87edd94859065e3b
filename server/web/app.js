// Starts the page, and shows each of its parts whenever there is news.

import {showDetail} from './detail.js';
import {find, setTexts} from './dom.js';
import {showEvents} from './events.js';
import {showMasthead} from './masthead.js';
import {settleDoubts} from './outcome.js';
import {addRecipes} from './publish.js';
import {showSignIn} from './signin.js';
import {onUpdate, publish, refresh, site} from './site.js';
import {runTrials} from './trials.js';
import {showWall} from './wall.js';

const empty = find(document, '#empty');
const recipes = /** @type {HTMLDetailsElement} */ (find(document, '#publish'));

function showSurroundings() {
  const {locked, version, backend, entries, access} = site;
  const isEmpty = Boolean(version) && !locked && !entries.length;
  // Only on a change, since the reader may fold and unfold the commands too.
  if (isEmpty === empty.hidden) recipes.open = isEmpty;
  empty.hidden = !isEmpty;
  // These two tokens show every stream, so nothing may hint to them that one is hidden.
  document.body.classList.toggle('sees-all', ['view', 'admin'].includes(access ? access.role : ''));
  recipes.hidden = locked || !version;
  setTexts(document, {'#backend': backend, '#version': version && `mjpegd ${version}`});
}

addRecipes(find(recipes, 'ul'));
// The dialogs close before the sign-in takes the focus, which they would keep from it.
[showMasthead, showSurroundings, showWall, showDetail, showEvents, showSignIn].forEach(onUpdate);
[settleDoubts, runTrials].forEach(onUpdate);
window.addEventListener('hashchange', publish);
document.addEventListener('visibilitychange', publish);
refresh();
