// Small helpers for the page's elements. Text only ever goes in as text.

/**
 * An element that the page is known to have.
 * @param {ParentNode} root
 * @param {string} selector
 * @return {HTMLElement}
 */
export function find(root, selector) {
  const element = root.querySelector(selector);
  if (!element) throw new Error(`the page has no ${selector}`);
  return /** @type {HTMLElement} */ (element);
}

/**
 * @param {string} id A template's.
 * @return {HTMLElement}
 */
export function instantiate(id) {
  const template = /** @type {HTMLTemplateElement} */ (find(document, `template#${id}`));
  return document.importNode(find(template.content, '*'), true);
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node|string)} children
 * @return {HTMLElement}
 */
export function create(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * Leaves equal text alone, so that a selection lasts and an alert is not read out again.
 * @param {ParentNode} root
 * @param {Record<string, string>} texts By selector.
 */
export function setTexts(root, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const element = find(root, selector);
    if (element.textContent !== text) element.textContent = text;
  }
}

/**
 * Sets the text that answers what the user has just done, and brings it onto the screen.
 * @param {ParentNode} root
 * @param {string} selector
 * @param {string} text
 */
export function tell(root, selector, text) {
  setTexts(root, {[selector]: text});
  if (text) find(root, selector).scrollIntoView({block: 'nearest'});
}

/**
 * Replaces only the children that differ, for the same reasons as `setTexts`.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function setChildren(parent, children) {
  if (parent.children.length !== children.length) {
    parent.replaceChildren(...children);
    return;
  }
  children.forEach((child, index) => {
    if (!parent.children[index].isEqualNode(child)) parent.children[index].replaceWith(child);
  });
}
