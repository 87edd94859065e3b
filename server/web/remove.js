// The panel that removes a stream. Its button shows only once the panel is unfolded.

import {removeStream} from './api.js';
import {find, instantiate, setTexts} from './dom.js';
import {asAdmin} from './signin.js';

/**
 * @param {string} name
 * @param {() => void} onRemoved
 * @return {import('./detail.js').Panel}
 */
export function removePanel(name, onRemoved) {
  const element = instantiate('remove-panel');
  setTexts(element, {button: `Remove ${name}`});
  find(element, 'button').addEventListener('click', async () => {
    const {message} = await asAdmin('Remove', () => removeStream(name));
    setTexts(element, {'.problem': message && `Not removed: ${message}`});
    if (!message && element.isConnected) onRemoved();
  });
  return {element, show() {}};
}
