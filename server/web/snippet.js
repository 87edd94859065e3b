// A piece of text with a button that copies it.

import {find, instantiate, setTexts} from './dom.js';

const NOTICE_MS = 2000;

/**
 * @param {HTMLElement} element
 * @return {Promise<boolean>} If false, its text is left selected.
 */
async function copy(element) {
  try {
    await navigator.clipboard.writeText(element.textContent || '');
    return true;
  } catch (error) {
    // Over plain HTTP, only a page on loopback has that clipboard.
    const selection = getSelection();
    if (selection) selection.selectAllChildren(element);
    return document.execCommand('copy');
  }
}

/**
 * @param {string} title
 * @param {string} text
 * @return {HTMLElement} An item for a list.
 */
export function snippet(title, text) {
  const item = instantiate('snippet');
  setTexts(item, {'.title': title, 'pre': text});
  const button = find(item, 'button');
  button.title = `Copy: ${title}`;
  button.addEventListener('click', async () => {
    button.textContent = await copy(find(item, 'pre')) ? 'Copied' : 'Selected';
    setTimeout(() => button.textContent = 'Copy', NOTICE_MS);
  });
  return item;
}
