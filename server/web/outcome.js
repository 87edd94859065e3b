// Says what came of a panel's change. If the answer was lost, the change may still have been made,
// so nothing is claimed until the server has been read again.

import {setTexts, tell} from './dom.js';
import {recheck, site} from './site.js';

/**
 * How to tell whether a change was made.
 * @typedef {object} Proof
 * @property {() => boolean} shows Whether the latest reading shows the change.
 * @property {() => number} [askedAt] When that was asked for, unless it is the status.
 */

/** @type {Map<HTMLElement, () => void>} For each panel whose answer was lost, its check. */
const doubts = new Map();

/**
 * @param {HTMLElement} panel It has a `.problem` and a `.doubt`.
 * @param {string} done A word such as "changed".
 * @param {import('./api.js').Answer<unknown>} answer
 * @param {?Proof} proof It is null if no reading would show the change.
 * @param {() => void} [onDone] It is called once the change is known to be made.
 */
export function report(panel, done, {message, unsure}, proof, onDone = () => {}) {
  forgetOutcome(panel);
  if (!message) {
    onDone();
    return;
  }
  if (!unsure) {
    tell(panel, '.problem', `Not ${done}: ${message}`);
    return;
  }
  tell(panel, '.doubt', `Not known whether it was ${done}: ${message}`);
  if (!proof) return;
  const {shows, askedAt = () => site.askedAt} = proof;
  const lostAt = performance.now();
  // The check goes on after a "no", since the request may only be late.
  doubts.set(panel, () => {
    if (askedAt() <= lostAt) return;
    if (shows()) {
      forgetOutcome(panel);
      onDone();
    } else {
      setTexts(panel, {'.doubt': '', '.problem': `Not ${done}, as the status shows: ${message}`});
    }
  });
  recheck();
}

/** @param {HTMLElement} panel */
export function forgetOutcome(panel) {
  doubts.delete(panel);
  setTexts(panel, {'.problem': '', '.doubt': ''});
}

/**
 * @param {unknown} value
 * @return {unknown} A number, also for a ratio such as "5/2", and 0 for a key that is not set.
 */
function comparable(value) {
  const [top, bottom = 1] = String(value || 0).split('/').map(Number);
  return Number.isNaN(top / bottom) ? value : Math.round(1000 * top / bottom);
}

/**
 * @param {string} name A stream's.
 * @param {Record<string, string|number|null>} keys The output keys that were sent.
 * @return {?Proof} There is none for "auto", since the status gives the value that came of it.
 */
export function proofByStatus(name, keys) {
  if (Object.values(keys).includes('auto')) return null;
  const stream = () => site.streams.find((each) => each.name === name);
  return {
    askedAt: () => stream() ? site.askedAt : 0,
    shows() {
      const /** @type {Record<string, unknown>} */ output = stream()?.output ?? {};
      return !(stream()?.passthrough && keys.quality) &&
          Object.entries(keys).every(([key, sent]) => comparable(output[key]) === comparable(sent));
    },
  };
}

export function settleDoubts() {
  for (const [panel, check] of doubts) {
    if (panel.isConnected) {
      check();
    } else {
      doubts.delete(panel);
    }
  }
}
