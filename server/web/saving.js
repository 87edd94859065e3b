// Saves a frame or a recorded stretch as a file, at the stream's own size and quality.

import {exactly, getClip, getSnapshot} from './api.js';
import {localIso, moment} from './words.js';

// The browser reads the file some time after the click.
const KEEP_MS = 60000;

/**
 * @param {Blob} content
 * @param {string} name A stream's.
 * @param {number} time It joins the name, in a form that sorts and that every file system takes.
 * @param {string} extension
 * @return {string} What to tell the user.
 */
function save(content, name, time, extension) {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(content);
  link.download = `${name}-${localIso(time).replace(/[-:]/g, '').replace('T', '-')}.${extension}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEEP_MS);
  return `Saved ${link.download}.`;
}

/**
 * @param {string} name
 * @param {?number} at The time of a recorded frame, or null for the newest.
 * @return {Promise<string>} What to tell the user.
 */
export async function saveStill(name, at) {
  const {value, message} = await getSnapshot(name, at === null ? {} : {at: exactly(at)});
  if (!value) return `No still was saved: ${message}`;
  const time = value.stamp.timestamp || Date.now() / 1000;
  const age = value.old ? ` It is the last picture that came, at ${moment(time)}.` : '';
  return save(new Blob([value.picture], {type: 'image/jpeg'}), name, time, 'jpg') + age;
}

/**
 * @param {string} name
 * @param {Stretch} stretch
 * @return {Promise<string>} What to tell the user.
 */
export async function saveClip(name, stretch) {
  const {value, message} = await getClip(name, stretch);
  return value ? save(value, name, stretch.from, 'mkv') : `Nothing was saved: ${message}`;
}
