// Draws the timeline's track: what was recorded, what moved, and the local times under it.

import {create, find, setChildren} from './dom.js';
import {offsetAt} from './words.js';

const WIDTH = 1000;  // Of the SVG's viewBox.
const THINNEST = 3;
const TICK_PIXELS = 84;
const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const TICK_STEPS = [
  ...[5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 30, 61, 122].map((count) => count * DAY),
];

/**
 * @param {Stretch} extent
 * @param {number} time
 * @return {number} Where that lies on the track, from 0 to 1.
 */
export function shareOf({from, to}, time) { return (time - from) / (to - from); }

/**
 * @param {Stretch} extent
 * @param {(Stretch & {frames?: number})[]} stretches
 * @param {number} top It is from 0 to 10, and each reaches down from there.
 * @return {string} An SVG path.
 */
function outline(extent, stretches, top) {
  /** @type {{left: number, right: number}[]} */
  const bars = [];
  for (const {from, to, frames = 0} of [...stretches].sort((a, b) => a.from - b.from)) {
    // A file's last frame lasts until the next file's first, so there is no gap between them.
    const period = frames > 1 ? (to - from) / (frames - 1) : 0;
    const [left, right, reach] = [from, to, from - 2 * period].map(
        (time) => WIDTH * Math.max(-1, Math.min(2, shareOf(extent, time))));
    const last = bars[bars.length - 1];
    if (last && reach <= last.right + 1) {
      last.right = Math.max(last.right, right);
    } else {
      bars.push({left, right: Math.max(right, left + THINNEST)});
    }
  }
  const edges = bars.map(({left, right}) => [left.toFixed(1), right.toFixed(1)]);
  return edges.map(([left, right]) => `M${left} ${top}H${right}V10H${left}z`).join('');
}

/**
 * @param {Stretch} extent
 * @param {number} most
 * @return {HTMLElement[]} They lie on round local times.
 */
function ticksOf(extent, most) {
  const {from, to} = extent;
  const step = TICK_STEPS.find((each) => each * most >= to - from) || to - from;
  const ticks = [];
  const first = Math.ceil((from - offsetAt(from)) / step) * step;
  for (let local = first; local + offsetAt(to) < to; local += step) {
    const time = local + offsetAt(local + offsetAt(from));
    if (time - offsetAt(time) !== local) continue;  // The start of summer time has skipped it.
    const date = new Date(1000 * time);
    const label = local % DAY === 0 ?
        date.toLocaleDateString([], {day: 'numeric', month: 'short'}) :
        date.toLocaleTimeString([], {timeStyle: step < MINUTE ? 'medium' : 'short'});
    const tick = create('li', '', label);
    const share = shareOf(extent, time);
    tick.style.setProperty('--at', share.toFixed(4));
    // The label of the last might be cut off.
    if ((1 - share) * most > 0.8) ticks.push(tick);
  }
  return ticks;
}

/**
 * @param {HTMLElement} track
 * @param {Stretch} extent What its width stands for.
 * @param {{recorded: Span[], moved: Stretch[], chosen: Stretch[]}} marks
 */
export function drawTrack(track, extent, marks) {
  for (const [kind, stretches] of Object.entries(marks)) {
    const path = outline(extent, stretches, kind === 'moved' ? 6 : 0);
    find(track, `.${kind}`).setAttribute('d', path);
  }
  setChildren(find(track, '.ticks'), ticksOf(extent, track.clientWidth / TICK_PIXELS));
  track.setAttribute('aria-valuemin', extent.from.toFixed());
  track.setAttribute('aria-valuemax', extent.to.toFixed());
}
