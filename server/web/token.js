// The forms that ask for a token.

import {find} from './dom.js';

/**
 * @param {HTMLElement} form
 * @param {(token: string) => void} use
 */
export function onToken(form, use) {
  const input = /** @type {HTMLInputElement} */ (find(form, 'input'));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    const token = input.value.trim();
    input.value = '';
    use(token);
  });
}
