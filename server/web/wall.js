// The wall: a tile for each stream, with those that are down or in trouble first.

import {openedName} from './address.js';
import {find, setTexts} from './dom.js';
import {isUpright, layOut} from './layout.js';
import {dismiss} from './outages.js';
import {publish, site} from './site.js';
import {dense} from './storage.js';
import {Tile} from './tile.js';

// Tiles that are narrower than this leave out their figures.
const ROOMY_WIDTH = 240;
// Fewer streams than this are found by eye.
const MANY = 5;

const wall = find(document, '#wall');
const denseButton = find(document, '#dense');
const dismissAll = find(document, '#dismiss-all');
const finder = /** @type {HTMLInputElement} */ (find(document, '#finder'));
/** @type {Map<string, Tile>} */
const tiles = new Map();
let arranging = 0;

/** @return {string[]} */
function goneNames() { return site.entries.filter(({stream}) => !stream).map(({name}) => name); }

/** @param {string[]} names */
function dismissTiles(names) {
  dismiss(names);
  publish();
  // The button that had the focus is gone.
  (wall.querySelector('a') || wall).focus({preventScroll: true});
}

function arrange() {
  document.body.classList.toggle('dense', dense.value);
  denseButton.setAttribute('aria-pressed', String(dense.value));
  const all = [...tiles.values()];
  const room = {width: find(document, 'main').clientWidth, height: innerHeight - wall.offsetTop};
  const {columns, shape} = layOut(all.map(({screen}) => screen.shape), room, dense.value);
  wall.style.setProperty('--columns', String(columns));
  wall.classList.toggle('single', columns === 1);
  wall.classList.toggle('crowded', room.width / columns < ROOMY_WIDTH);
  for (const {element, screen} of all) {
    const upright = isUpright(screen.shape);
    element.classList.toggle('upright', upright);
    const own = (upright || columns === 1) && screen.shape;
    element.style.setProperty('--shape', String(own || shape));
  }
  const covered = document.hidden || Boolean(openedName());
  for (const tile of all) tile.play(covered);
}

/** Many pictures come at once when the page opens, and one arrangement does for all. */
function arrangeSoon() {
  cancelAnimationFrame(arranging);
  arranging = requestAnimationFrame(arrange);
}

/**
 * @param {Element} element
 * @return {boolean}
 */
function isInSight(element) {
  const {top, bottom} = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

export function showWall() {
  const sought = finder.value.trim();
  const entries =
      site.entries.filter(({name}) => name.toLowerCase().includes(sought.toLowerCase()));
  const focused = document.activeElement;
  const followed = focused && focused !== wall && wall.contains(focused) && isInSight(focused);
  for (const [name, tile] of tiles) {
    if (entries.some((entry) => entry.name === name)) continue;
    tile.remove();
    tiles.delete(name);
  }
  entries.forEach((entry, index) => {
    const {name} = entry;
    const tile = tiles.get(name) || new Tile(entry, arrangeSoon, () => dismissTiles([name]));
    tiles.set(name, tile);
    const occupant = wall.children.item(index);
    if (occupant !== tile.element) wall.insertBefore(tile.element, occupant);
    tile.show(entry);
  });
  // To move a tile takes the focus from it.
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({preventScroll: true});
  denseButton.hidden = site.entries.length < (dense.value ? 1 : 2);
  finder.hidden = site.locked || (site.entries.length < MANY && !sought);
  const isLost = sought && !entries.length && !site.locked;
  setTexts(document, {'#unfound': isLost ? `No stream has “${sought}” in its name.` : ''});
  dismissAll.hidden = goneNames().length < 2;
  arrange();
  if (followed && !isInSight(focused)) focused.closest('.tile')?.scrollIntoView({block: 'nearest'});
}

denseButton.addEventListener('click', () => {
  dense.set(!dense.value);
  arrange();
});
finder.addEventListener('input', showWall);
finder.addEventListener('keydown', (event) => {
  if (event.key !== 'Enter') return;
  event.preventDefault();  // Or the same key would press the dialog's Close.
  wall.querySelector('a')?.click();
});
dismissAll.addEventListener('click', () => dismissTiles(goneNames()));
window.addEventListener('resize', arrangeSoon);
