// Chooses the wall's columns, and the shape of its tiles.

/** @typedef {import('./rendition.js').Size} Size */

const USUAL_SHAPE = 16 / 9;
const MOST_COLUMNS = 4;
const NARROWEST = 250;
const NARROWEST_DENSE = 110;
// A window with a side shorter than this is a phone's.
const PHONE = 500;
// These are the pixels that the page's margins take, and those under a dense tile's picture.
const MARGINS = 36;
const DENSE_CAPTION = 32;

/**
 * @param {number} shape A picture's width over its height, or 0 if it is not known.
 * @return {boolean} Whether its tile takes two rows.
 */
export function isUpright(shape) { return shape > 0 && shape < 0.9; }

/**
 * @param {number[]} shapes
 * @return {number} The shape of the middle one that is not upright, so that rows are even.
 */
function commonShape(shapes) {
  const wide = shapes.filter((shape) => shape && !isUpright(shape)).sort((a, b) => a - b);
  return Math.min(wide[Math.floor(wide.length / 2)] || USUAL_SHAPE, 2.4);
}

/**
 * @param {number} count
 * @param {number} width
 * @return {number} The columns that make the wall as square as its tiles allow.
 */
function roomyColumns(count, width) {
  // On a phone it goes by the shorter side, so that to turn it never shrinks a picture.
  const side = Math.min(innerWidth, innerHeight);
  const narrowest = side < PHONE ? (side - MARGINS) / (count > 4 ? 2 : 1) : NARROWEST;
  return Math.min(MOST_COLUMNS, Math.ceil(Math.sqrt(count)), Math.floor(width / narrowest));
}

/**
 * @param {number} cells
 * @param {number} shape
 * @param {Size} room
 * @return {number} The fewest columns with which the wall fits the room.
 */
function denseColumns(cells, shape, {width, height}) {
  const most = Math.min(cells, Math.floor(width / NARROWEST_DENSE));
  for (let columns = 1; columns < most; columns++) {
    const row = width / columns / shape + DENSE_CAPTION;
    if (Math.ceil(cells / columns) * row <= height) return columns;
  }
  return most;
}

/**
 * @param {number[]} shapes Those of the streams' pictures.
 * @param {Size} room What the wall may fill without scrolling.
 * @param {boolean} dense
 * @return {{columns: number, shape: number}}
 */
export function layOut(shapes, room, dense) {
  const shape = commonShape(shapes);
  const cells = shapes.length + shapes.filter(isUpright).length;
  const columns =
      dense ? denseColumns(cells, shape, room) : roomyColumns(shapes.length, room.width);
  return {columns: Math.max(1, Math.min(columns, shapes.length)), shape};
}
