// Puts numbers, times and a stream's settings into words.

import {isRecording} from './troubles.js';

/** @typedef {import('./troubles.js').Trouble} Trouble */

/** @type {[number, string][]} */
const SPANS = [[86400, 'day'], [3600, 'hour'], [60, 'minute']];

/**
 * @param {number} value
 * @return {string} With about as many digits as hold still long enough to read.
 */
export function figure(value) {
  if (value === 0) return '0';
  return value.toFixed(value < 1 ? 2 : value < 100 ? 1 : 0);
}

/**
 * @param {unknown} value A key's.
 * @return {string} A ratio such as "5/2" is a decimal, if a short one is exact.
 */
export function plain(value) {
  const [, top, bottom] = (String(value).match(/^(\d+)\/(\d+)$/) || []).map(Number);
  return String(1000 * top % bottom === 0 ? top / bottom : value);
}

/**
 * @param {number} number
 * @param {string} noun
 * @return {string}
 */
export function count(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? '' : 's'}`;
}

/**
 * @param {string} text
 * @return {string}
 */
export function capitalised(text) { return text.charAt(0).toUpperCase() + text.slice(1); }

/**
 * @param {number} seconds
 * @return {string}
 */
export function duration(seconds) {
  const [size, unit] = SPANS.find(([size]) => seconds >= 2 * size) || [1, 'second'];
  return count(Math.max(0, Math.floor(seconds / size)), unit);
}

/**
 * @param {number} time In Unix seconds.
 * @return {string} The local time, with the date unless that is today.
 */
export function moment(time) {
  const date = new Date(1000 * time);
  const clock = date.toLocaleTimeString();
  if (date.toDateString() === new Date().toDateString()) return clock;
  return `${date.toLocaleDateString([], {day: 'numeric', month: 'short', year: 'numeric'})}, ${
      clock}`;
}

/**
 * @param {number} time In Unix seconds.
 * @return {number} The seconds by which the local time is then behind UTC.
 */
export function offsetAt(time) { return 60 * new Date(1000 * time).getTimezoneOffset(); }

/**
 * @param {number} time In Unix seconds.
 * @return {string} The local time to the second, as in "2026-01-31T14:05:00".
 */
export function localIso(time) {
  return new Date(1000 * (time - offsetAt(time))).toISOString().slice(0, 19);
}

/**
 * @param {string} text A local time, as `localIso` writes it.
 * @param {number} near An hour comes twice when summer time ends, and this time's side is taken.
 * @return {number} Unix seconds, or NaN.
 */
export function fromLocalIso(text, near) {
  const first = new Date(text).getTime() / 1000;
  const other = first + offsetAt(near) - offsetAt(first);
  return offsetAt(other) === offsetAt(near) ? other : first;
}

/**
 * @param {Trouble} trouble
 * @return {string}
 */
export function headlineOf({word, cause}) { return `${capitalised(word)}: ${cause}`; }

/**
 * @param {Trouble} trouble
 * @return {string}
 */
export function onsetOf({since, exact}) {
  return `since ${moment(since)}${exact ? '' : ' or earlier'}`;
}

/**
 * @param {Stream} stream
 * @param {string[]} keys Those that a panel changes.
 * @return {string} A warning, if any output takes one of those keys from the stream.
 */
export function reachOf({outputs}, keys) {
  const reached = outputs.filter(({output}) => keys.some((key) => !(key in output)));
  if (!reached.length) return '';
  const what = reached.some(isRecording) ? 'recorded' : 'sent on';
  const urls = reached.map(({url}) => url).join(', ');
  return `This stream is ${what}. A change here also changes what goes to ${urls}.`;
}

/**
 * @param {Stream} stream
 * @return {string}
 */
export function formatOf({input}) {
  return input ? `${input.size.replace('x', '×')} ${input.format}` : 'No frame yet';
}

/**
 * @param {Stream} stream
 * @return {string[]} The guesses that are worth a doubt. RGB all but always has the full range.
 */
export function guessesOf({input, guessed}) {
  return input && /rgb|bgr|gbr|bayer/.test(input.format) ? [] : guessed;
}

/**
 * @param {Stream} stream
 * @return {string}
 */
export function codingOf({passthrough, output}) {
  if (passthrough) return 'passthrough';
  return output.bitrate ? 'auto quality' : `quality ${output.quality}`;
}
