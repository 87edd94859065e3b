// Saves a stream's newest frame as a file, at the stream's own size and quality.

import {getSnapshot} from './api.js';
import {moment} from './words.js';

// The browser reads the file some time after the click.
const KEEP_MS = 60000;

/**
 * @param {number} time In Unix seconds.
 * @return {string} The local time, in a form that sorts and that every file system takes.
 */
function stampOf(time) {
  const offset = 60 * new Date(1000 * time).getTimezoneOffset();
  const local = new Date(1000 * (time - offset)).toISOString();
  return local.slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
}

/**
 * @param {string} name
 * @return {Promise<string>} What to tell the user.
 */
export async function saveStill(name) {
  const {value, message} = await getSnapshot(name);
  if (!value) return `No still was saved: ${message}`;
  const link = document.createElement('a');
  link.href = URL.createObjectURL(value.jpeg);
  link.download = `${name}-${stampOf(value.time)}.jpg`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEEP_MS);
  const age = value.old ? ` It is the last picture that came, at ${moment(value.time)}.` : '';
  return `Saved ${link.download}.${age}`;
}
