// The panel that sets a stream's mask, as text or by drawing it.

import {changeStream, getSnapshot} from './api.js';
import {find, instantiate, tell} from './dom.js';
import {forgetOutcome, proofByStatus, report} from './outcome.js';
import {Sheet} from './sheet.js';
import {asAdmin, becomeAdmin} from './signin.js';

// A mask lies on the whole picture, so whatever cuts, moves or covers that is turned off.
const WHOLE = Object.fromEntries(
    'crop width height rotate flip caption clock bitrate max_bytes'.split(' ').map(
        (key) => [key, 'off']));
const OVERTAKEN = 'Not changed: the mask was changed elsewhere meanwhile. Cancel, and draw again.';
const NOT_UPRIGHT = 'With orientation=ignore the picture is not upright, so a drawn mask would ' +
    'miss its place. Type the mask, as measured on the upright picture.';

const editor = /** @type {HTMLDialogElement} */ (find(document, '#mask-editor'));
const sheet = new Sheet(editor);

/**
 * @param {string} name
 * @return {import('./detail.js').Panel}
 */
export function maskPanel(name) {
  const element = instantiate('mask-panel');
  const field = /** @type {HTMLInputElement} */ (find(element, 'input'));
  /** The mask in force, with the size that it was drawn on. */
  let actual = '';
  let isUpright = true;

  /** @type {(panel: HTMLElement, mask: string, onDone: () => void) => Promise<void>} */
  async function send(panel, mask, onDone) {
    const keys = {mask: mask || null};
    const answer = await asAdmin('Apply', () => changeStream(name, keys));
    report(panel, 'changed', answer, proofByStatus(name, keys), () => {
      field.value = actual;
      onDone();
    });
  }

  find(element, 'form').addEventListener('submit', (event) => {
    event.preventDefault();
    send(element, field.value.trim(), () => {});
  });
  find(element, '.draw').addEventListener('click', async () => {
    forgetOutcome(element);
    if (!isUpright) {
      tell(element, '.problem', NOT_UPRIGHT);
      return;
    }
    if (!await becomeAdmin('Only the admin may see the whole picture, and mask it.')) return;
    const {value, message} = await getSnapshot(name, WHOLE);
    const bitmap = value && await createImageBitmap(new Blob([value.picture])).catch(() => null);
    if (!element.offsetParent) return;
    if (!bitmap) {
      tell(element, '.problem', `There is no picture to draw on: ${message || 'it is damaged'}`);
      return;
    }
    forgetOutcome(editor);
    const loaded = actual;
    sheet.load(bitmap, loaded);
    find(editor, '.primary').onclick = () => {
      // The sheet replaces the whole mask, so it would uncover what another has hidden since.
      if (actual === loaded || actual === sheet.text()) {
        send(editor, sheet.text(), () => editor.close());
      } else {
        tell(editor, '.problem', OVERTAKEN);
      }
    };
    editor.showModal();
  });

  return {
    element,
    show({input, output: {mask}, mask_size}) {
      isUpright = !input || input.orientation !== 'ignore';
      const isEdited = field.value !== actual;
      actual = mask && mask_size && !mask.includes('@') ? `${mask}@${mask_size}` : mask || '';
      if (!isEdited && field.value !== actual) field.value = actual;
    },
  };
}

find(editor, '.close').addEventListener('click', () => editor.close());
window.addEventListener('hashchange', () => editor.close());
