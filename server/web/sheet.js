// A picture on which a mask's rectangles are drawn, by pointer or by keyboard.

import {create, find} from './dom.js';

/** @typedef {{x: number, y: number}} Point In the picture's pixels. */
/** @typedef {Point & {width: number, height: number}} Rectangle */

const MOST_RECTANGLES = 32;
// A pointer that moves fewer pixels of the screen than this has only tapped.
const TAP = 4;
const KEY_STEPS = 100;  // Across the picture.
/** @type {Record<string, Point>} */
const ARROWS = {
  ArrowLeft: {x: -1, y: 0},
  ArrowRight: {x: 1, y: 0},
  ArrowUp: {x: 0, y: -1},
  ArrowDown: {x: 0, y: 1},
};

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @type {(rectangle: Rectangle) => string} */
const textOf = ({x, y, width, height}) => `${width}x${height}+${x}+${y}`;

/** @type {(a: Point, b: Point) => Rectangle} */
const between = (a, b) => ({
  x: Math.min(a.x, b.x),
  y: Math.min(a.y, b.y),
  width: Math.abs(a.x - b.x),
  height: Math.abs(a.y - b.y),
});

export class Sheet {
  /** @param {HTMLElement} root It holds `.sheet`, and the buttons `.add` and `.remove`. */
  constructor(root) {
    this.element = find(root, '.sheet');
    this.canvas = /** @type {HTMLCanvasElement} */ (find(root, 'canvas'));
    this.addButton = /** @type {HTMLButtonElement} */ (find(root, '.add'));
    this.removeButton = /** @type {HTMLButtonElement} */ (find(root, '.remove'));
    /** @type {Map<HTMLElement, Rectangle>} */
    this.patches = new Map();
    /** @type {?HTMLElement} */
    this.chosen = null;

    this.element.addEventListener('pointerdown', (event) => this.drag(event));
    this.element.addEventListener('keydown', (event) => this.press(event));
    this.removeButton.addEventListener('click', () => this.remove());
    this.addButton.addEventListener('click', () => {
      const [width, height] =
          [this.canvas.width, this.canvas.height].map((it) => Math.ceil(it / 5));
      this.add({x: 2 * width, y: 2 * height, width, height}).focus();
    });
  }

  /**
   * @param {ImageBitmap} bitmap
   * @param {string} mask If it was drawn on another size, it is scaled outward.
   */
  load(bitmap, mask) {
    const {width, height} = bitmap;
    Object.assign(this.canvas, {width, height});
    this.canvas.getContext('bitmaprenderer')?.transferFromImageBitmap(bitmap);
    this.element.style.setProperty('--shape', String(width / height));
    this.patches.clear();
    find(this.element, '.patches').replaceChildren();
    const [, across = width, down = height] = (mask.match(/@(\d+)x(\d+)/) || []).map(Number);
    for (const match of mask.matchAll(/(\d+)x(\d+)\+(\d+)\+(\d+)/g)) {
      const [, w, h, x, y] = match.map(Number);
      this.add(between(
          {x: Math.floor(x * width / across), y: Math.floor(y * height / down)},
          {x: Math.ceil((x + w) * width / across), y: Math.ceil((y + h) * height / down)}));
    }
    this.choose(null);
  }

  /** @return {string} The value of the key `mask`, or nothing if there is no rectangle. */
  text() {
    const list = [...this.patches.values()].map(textOf).join(',');
    return list && `${list}@${this.canvas.width}x${this.canvas.height}`;
  }

  /**
   * @private
   * @param {Rectangle} rectangle
   * @return {HTMLElement}
   */
  add(rectangle) {
    const patch = Object.assign(create('div', 'patch', create('span', 'corner')), {tabIndex: 0});
    patch.setAttribute('role', 'application');  // So a screen reader leaves it the arrow keys.
    patch.addEventListener('focus', () => this.choose(patch));
    find(this.element, '.patches').append(patch);
    this.place(patch, rectangle);
    this.choose(patch);
    return patch;
  }

  /** @private */
  remove() {
    if (!this.chosen) return;
    this.patches.delete(this.chosen);
    this.chosen.remove();
    this.choose(null);
    this.addButton.focus();
  }

  /**
   * @private
   * @param {?HTMLElement} chosen
   */
  choose(chosen) {
    this.chosen = chosen;
    for (const patch of this.patches.keys()) patch.classList.toggle('chosen', patch === chosen);
    this.removeButton.disabled = !chosen;
    this.addButton.disabled = this.patches.size >= MOST_RECTANGLES;
  }

  /**
   * @private
   * @param {HTMLElement} patch
   * @param {Rectangle} wanted It is pushed back into the picture.
   */
  place(patch, wanted) {
    const {width: across, height: down} = this.canvas;
    const width = clamp(wanted.width, 1, across);
    const height = clamp(wanted.height, 1, down);
    const x = clamp(wanted.x, 0, across - width);
    const y = clamp(wanted.y, 0, down - height);
    this.patches.set(patch, {x, y, width, height});
    patch.setAttribute('aria-label', `Rectangle of ${width} by ${height}, at ${x}, ${y}`);
    Object.assign(patch.style, {
      left: `${100 * x / across}%`,
      top: `${100 * y / down}%`,
      width: `${100 * width / across}%`,
      height: `${100 * height / down}%`,
    });
  }

  /**
   * @private
   * @param {PointerEvent} event
   * @return {Point}
   */
  pointOf({clientX, clientY}) {
    const {left, top, width, height} = this.canvas.getBoundingClientRect();
    return {
      x: Math.round(clamp((clientX - left) / width, 0, 1) * this.canvas.width),
      y: Math.round(clamp((clientY - top) / height, 0, 1) * this.canvas.height),
    };
  }

  /**
   * Draws a new rectangle, or moves or sizes the one under the pointer.
   * @private
   * @param {PointerEvent} down
   */
  drag(down) {
    if (!down.isPrimary || down.button) return;
    const target = /** @type {HTMLElement} */ (down.target);
    let patch = /** @type {?HTMLElement} */ (target.closest('.patch'));
    const old = patch && this.patches.get(patch);
    const start = this.pointOf(down);
    this.choose(patch);
    this.element.setPointerCapture(down.pointerId);
    this.element.onpointermove = (move) => {
      if (move.pointerId !== down.pointerId) return;
      const point = this.pointOf(move);
      if (!patch) {
        const distance = Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY);
        if (distance > TAP && !this.addButton.disabled) patch = this.add(between(start, point));
      } else if (old && target === patch) {
        this.place(patch, {...old, x: old.x + point.x - start.x, y: old.y + point.y - start.y});
      } else {
        this.place(patch, between(old || start, point));
      }
    };
    this.element.addEventListener('lostpointercapture', () => {
      this.element.onpointermove = null;
      patch?.focus({preventScroll: true});
    }, {once: true});
  }

  /**
   * @private
   * @param {KeyboardEvent} event
   */
  press(event) {
    const {chosen, canvas} = this;
    const old = chosen && this.patches.get(chosen);
    const arrow = ARROWS[event.key];
    if (['Delete', 'Backspace'].includes(event.key)) this.remove();
    if (!chosen || !old || !arrow) return;
    event.preventDefault();
    const step = Math.ceil(canvas.width / KEY_STEPS);
    const [dx, dy] = [arrow.x * step, arrow.y * step];
    const width = Math.min(old.width + dx, canvas.width - old.x);
    const height = Math.min(old.height + dy, canvas.height - old.y);
    this.place(
        chosen, event.shiftKey ? {...old, width, height} : {...old, x: old.x + dx, y: old.y + dy});
  }
}
