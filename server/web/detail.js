// The large view of the stream that the URL's fragment names. It stays open while that stream is
// missing, so that full screen outlasts a restart of the server.

import {openedName, returnToWall} from './address.js';
import {controlsPanel} from './controls.js';
import {find, setChildren, setTexts, tell} from './dom.js';
import {listEventsIn} from './events.js';
import {factsOf} from './facts.js';
import {maskPanel} from './mask.js';
import {failureText, guardText} from './masthead.js';
import {showMetadata} from './metadata.js';
import {MEASURES, Plots} from './plots.js';
import {qualityPanel} from './quality.js';
import {removePanel} from './remove.js';
import {saveStill} from './saving.js';
import {Screen} from './screen.js';
import {settingsPanel} from './settings.js';
import {sharePanel} from './share.js';
import {publish, site} from './site.js';
import {adapt} from './storage.js';
import {Timeline} from './timeline.js';

/**
 * A part of the view that is made anew for each stream.
 * @typedef {{element: HTMLElement, show: (stream: Stream) => void}} Panel
 */

const MOST_EVENTS = 8;

const dialog = /** @type {HTMLDialogElement} */ (find(document, '#detail'));
const stage = find(dialog, '.stage');
const adaptBox = /** @type {HTMLInputElement} */ (find(dialog, '#adapt'));
const plots = new Plots(find(dialog, '.plots'), MEASURES);

/** @type {?{name: string, screen: Screen, timeline: Timeline, panels: Panel[]}} */
let shown = null;

function leave() {
  const link = document.querySelector(`.tile a[href="${CSS.escape(location.hash)}"]`);
  returnToWall();
  publish();
  // The link may not have had the focus, as when the stream's name is also an element's id.
  if (link instanceof HTMLElement) link.focus();
}

function fitPicture() {
  const shape = shown && shown.screen.shape;
  stage.style.setProperty('--shape', shape ? String(shape) : '');
}

/** @param {import('./outages.js').Entry} entry */
function open(entry) {
  const {name} = entry;
  const panels = [
    qualityPanel(name),
    settingsPanel(name),
    controlsPanel(name),
    maskPanel(name),
    sharePanel(name),
    removePanel(name, leave),
  ];
  find(dialog, '.panels').replaceChildren(...panels.map(({element}) => element));
  setTexts(dialog, {'.saved': ''});
  const screen = new Screen(dialog, entry, fitPicture);
  const timeline = new Timeline(name, screen);
  find(dialog, '.timeline').replaceWith(timeline.element);
  showMetadata(find(dialog, '.metadata'), screen.video);
  return {name, screen, timeline, panels};
}

export function showDetail() {
  // Until the server has answered, nothing is known of any stream.
  const name = site.locked || !site.version ? '' : openedName();
  if (shown && shown.name !== name) {
    shown.timeline.stop();
    shown.screen.stop();
    shown = null;
  }
  if (!name) {
    if (document.fullscreenElement === stage) document.exitFullscreen();
    dialog.close();
    return;
  }
  const entry = site.entries.find((each) => each.name === name) ||
      {name, stream: null, outage: null, troubles: []};
  const {stream, outage} = entry;
  shown = shown || open(entry);
  shown.screen.show(entry, document.hidden ? null : {});
  shown.timeline.show(stream);
  fitPicture();

  const unknown = !stream && !outage && !site.failure;
  dialog.classList.toggle('unlisted', !stream);
  dialog.classList.toggle('unknown', unknown);
  setTexts(dialog, {
    '.outage': failureText(),
    '.guard': stream ? guardText() : '',
    '.missing h3': unknown ? `There is no stream named “${name}”.` : '',
  });
  const events = site.events.filter((event) => event.stream === name);
  listEventsIn(find(dialog, '.history ul'), events.slice(-MOST_EVENTS));
  find(dialog, '.history').hidden = !events.length;
  if (stream) {
    plots.show(stream);
    for (const panel of shown.panels) panel.show(stream);
    setChildren(find(dialog, '.facts'), factsOf(stream));
  }
  if (!dialog.open) dialog.showModal();
}

dialog.addEventListener('cancel', leave);
find(dialog, '.close').addEventListener('click', leave);
find(dialog, '.enlarge').hidden = !document.fullscreenEnabled;
find(dialog, '.enlarge').addEventListener('click', () => stage.requestFullscreen());
find(dialog, '.save').addEventListener('click', async () => {
  const view = shown;
  const outcome = view ? await saveStill(view.name, view.timeline.playback.time) : '';
  if (view === shown) tell(dialog, '.saved', outcome);
});
adaptBox.checked = adapt.value;
adaptBox.addEventListener('change', () => {
  adapt.set(adaptBox.checked);
  publish();
});
