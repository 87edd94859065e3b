// Chooses the rendition for a tile.

/** @typedef {import('./api.js').Stream} Stream */
/** @typedef {{width: number, height: number}} Size */

// Fixed, so that all dashboards share two of the few renditions that a stream may have.
const LADDER = [480, 960];

/**
 * @param {string} text A size or a crop.
 * @return {Size}
 */
function parseSize(text) {
  const [width, height] = text.split(/[x+]/).map(Number);
  return {width, height};
}

/**
 * The query for the smallest rendition that fills a box; empty for the stream's own.
 * @param {Stream} stream
 * @param {Size} box In device pixels.
 * @return {string}
 */
export function renditionFor({input, output}, box) {
  if (!input) return '';
  const source = parseSize(output.crop || input.size);
  const shape = source.width / source.height;
  const width = output.width || (output.height ? output.height * shape : source.width);
  const height = output.height || width / shape;

  // Scaling comes before rotating, so it is the box that turns here.
  const turned = output.rotate === 90 || output.rotate === 270;
  const [across, down] = turned ? [box.height, box.width] : [box.width, box.height];
  const needed = Math.min(across, down * width / height);
  const rung = LADDER.find((step) => step >= needed);
  if (!rung || rung >= Math.min(width, source.width)) return '';

  // A height of the stream's own would stay in force, and squeeze the picture.
  if (!output.height) return `width=${rung}`;
  return `width=${rung}&height=${Math.max(1, Math.round(rung * height / width))}`;
}
