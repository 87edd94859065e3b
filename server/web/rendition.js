// Works out the size of a stream's picture, and chooses the rendition for a tile.

/** @typedef {{width: number, height: number}} Size */

// Fixed, so that all dashboards share three of the few renditions that a stream may have.
const LADDER = [240, 480, 960];
// The first rung of `adapt` that shrinks a picture leaves 70% of each side.
const REDUCED_SIDE = 0.8;

/**
 * @param {Stream} stream
 * @return {?(Size & {widest: number, turned: boolean})} After scaling, and before rotating.
 */
function scaledSize({input, output}) {
  if (!input) return null;
  const [widest, tallest] = (output.crop || input.size).split(/[x+]/).map(Number);
  const shape = widest / tallest;
  const width = output.width || (output.height ? output.height * shape : widest);
  const turned = output.rotate === 90 || output.rotate === 270;
  return {width, height: output.height || width / shape, widest, turned};
}

/**
 * @param {?Stream} stream
 * @return {number} The width over the height, as far as the status tells; or 0.
 */
export function shapeOf(stream) {
  const size = stream && scaledSize(stream);
  if (!size) return 0;
  return size.turned ? size.height / size.width : size.width / size.height;
}

/**
 * The server does not tell a viewer its rung, but the size and the others' rungs give it away.
 * @param {Stream} stream
 * @param {?Size} picture What comes, unless the viewer has asked for a size.
 * @return {boolean} Whether `adapt` has lowered this page's picture.
 */
export function isReduced(stream, picture) {
  const watched = stream.renditions.filter(({viewers}) => viewers);
  if (!watched.some(({rung}) => rung)) return false;
  if (watched.every(({rung, delta}) => rung || !delta)) return true;
  const size = scaledSize(stream);
  if (!size || !picture) return false;
  const [across, down] = size.turned ? [size.height, size.width] : [size.width, size.height];
  return Math.max(picture.width / across, picture.height / down) < REDUCED_SIDE;
}

/**
 * The keys of the smallest rendition that fills a box; none for the stream's own.
 * @param {Stream} stream
 * @param {Size} box In device pixels.
 * @return {Record<string, string>}
 */
export function renditionFor(stream, box) {
  const size = scaledSize(stream);
  if (!size) return {};
  const {width, height, widest, turned} = size;

  // Scaling comes before rotating, so it is the box that turns here.
  const [across, down] = turned ? [box.height, box.width] : [box.width, box.height];
  const needed = Math.min(across, down * width / height);
  const rung = LADDER.find((step) => step >= needed);
  if (!rung || rung >= Math.min(width, widest)) return {};

  // A height of the stream's own would stay in force, and squeeze the picture.
  if (!stream.output.height) return {width: `${rung}`};
  return {width: `${rung}`, height: `${Math.max(1, Math.round(rung * height / width))}`};
}
