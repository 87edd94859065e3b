// The fragment of the page's address. It names the stream that is open, or it brings a token.

// No stream's name has an equals sign.
const TOKEN_MARK = '#token=';

/** Whether a link on the wall has opened the stream, so that the wall is one step back. */
let cameFromWall = false;

/**
 * @param {string} text
 * @return {string}
 */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch (error) {
    return text;
  }
}

/** @return {string} It is empty if no stream is open. */
export function openedName() {
  return location.hash.startsWith(TOKEN_MARK) ? '' : decoded(location.hash.slice(1));
}

/** Leaves no step in the tab's history that would lead back to it. */
function dropFragment() { history.replaceState(null, '', location.pathname + location.search); }

/** Closes the open stream, without a second step for the wall in the tab's history. */
export function returnToWall() {
  dropFragment();
  if (cameFromWall) history.back();
  cameFromWall = false;
}

/** @return {string} The token that the address had, if any. It has it no longer. */
export function takeToken() {
  const {hash} = location;
  if (!hash.startsWith(TOKEN_MARK)) return '';
  dropFragment();
  return decoded(hash.slice(TOKEN_MARK.length)).trim();
}

let clicked = '';
document.addEventListener('click', ({target}) => {
  const link = target instanceof Element && target.closest('a');
  clicked = link && !location.hash ? link.href : '';
});
window.addEventListener('hashchange', ({newURL}) => {
  cameFromWall = newURL === clicked;
  clicked = '';
});
