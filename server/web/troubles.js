// Works out what is wrong with a stream besides being down: an output that fails, or no picture.

/**
 * @typedef {object} Trouble
 * @property {'no picture'|'not recording'|'not sending'} word
 * @property {string} cause A few words.
 * @property {string} message The whole error.
 * @property {number} since In Unix seconds.
 * @property {boolean} exact If not, `since` is only when the page first saw it.
 */

/** @type {Map<string, number>} When each stream that has no picture was first seen so. */
let blankSince = new Map();

/**
 * @param {Destination} output
 * @return {boolean} Whether it writes files. The others push to a receiver.
 */
export function isRecording({url}) { return !url.includes('://'); }

/**
 * The status does not say since when a stream has had no picture, so that is noted here.
 * @param {Stream[]} streams
 * @param {number} now
 */
export function noteBlanks(streams, now) {
  const blank = streams.filter(({live, error}) => live && error);
  blankSince = new Map(blank.map(({name}) => [name, blankSince.get(name) || now]));
}

/**
 * @param {Stream} stream
 * @return {Trouble[]} The lack of a picture is first.
 */
export function troublesOf({name, error, outputs}) {
  /** @type {Trouble[]} */
  const troubles = [];
  const since = blankSince.get(name);
  if (since && error) {
    const cause = error.split(': ')[0];
    troubles.push({word: 'no picture', cause, message: error, since, exact: false});
  }
  for (const output of outputs) {
    const {url, error: message, cause, failing_since} = output;
    if (!message || !failing_since) continue;
    troubles.push({
      word: isRecording(output) ? 'not recording' : 'not sending',
      cause: cause || message,
      message: message.includes(url) ? message : `${url}: ${message}`,
      since: failing_since,
      exact: true,
    });
  }
  return troubles;
}
