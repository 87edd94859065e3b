// The metadata of the frame that the large view shows.

import {setTexts} from './dom.js';

/**
 * @param {string} json
 * @return {string} As it was sent, but with letters in place of their escapes.
 */
function readable(json) {
  return json.replace(/"(\\.|[^"\\])*"/g, (text) => JSON.stringify(JSON.parse(text)));
}

/**
 * The section appears with the first frame that has any, and then stays, so the page holds still.
 * @param {HTMLElement} section
 * @param {import('./mjpegd.js').MjpegdVideo} video
 */
export function showMetadata(section, video) {
  section.hidden = true;
  video.addEventListener('draw', () => {
    if (!video.frame || !video.isConnected) return;
    const {metaText, pts} = video.frame;
    if (metaText) section.hidden = false;
    if (section.hidden) return;
    setTexts(section, {
      'pre': metaText ? readable(metaText) : 'None',
      '.pts': pts === null ? '' : `Producer's time ${(pts / 1e6).toFixed(6)} s`,
    });
  });
}
