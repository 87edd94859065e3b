// The panel that removes a stream. Its button shows only once the panel is unfolded.

import {removeStream} from './api.js';
import {find, instantiate, setTexts} from './dom.js';
import {report} from './outcome.js';
import {asAdmin} from './signin.js';
import {site} from './site.js';
import {isRecording} from './troubles.js';

const RECORDED = 'This stream is recorded. Nothing more is recorded until its frames come again.';

/**
 * @param {string} name
 * @return {number} When it was last removed, or 0. The list can't tell, as it may be back at once.
 */
function lastRemoval(name) {
  const removals =
      site.events.filter(({type, stream}) => type === 'stream_removed' && stream === name);
  return Math.max(0, ...removals.map(({time}) => time));
}

/**
 * @param {string} name
 * @param {() => void} onRemoved
 * @return {import('./detail.js').Panel}
 */
export function removePanel(name, onRemoved) {
  const element = instantiate('remove-panel');
  setTexts(element, {button: `Remove ${name}`});
  find(element, 'button').addEventListener('click', async () => {
    const before = lastRemoval(name);
    const answer = await asAdmin('Remove', () => removeStream(name));
    report(element, 'removed', answer, {shows: () => lastRemoval(name) > before}, () => {
      if (element.isConnected) onRemoved();
    });
  });
  return {
    element,
    show: ({outputs}) => setTexts(element, {'.reach': outputs.some(isRecording) ? RECORDED : ''}),
  };
}
