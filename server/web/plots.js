// Draws a stream's history as small plots, each from zero up.

import {find, instantiate, setTexts} from './dom.js';
import {historyOf} from './history.js';
import {figure} from './words.js';

/** @typedef {import('./history.js').Sample} Sample */
/** @typedef {{key: keyof Sample, title: string, unit: string, reference?: keyof Sample}} Measure */

/** @type {Measure[]} */
export const MEASURES = [
  {key: 'rate', title: 'Rate', unit: 'fps', reference: 'rateIn'},
  {key: 'bitrate', title: 'Bitrate', unit: 'Mbit/s'},
  {key: 'delay', title: 'Delay', unit: 'ms'},
  {key: 'drops', title: 'Drops', unit: 'fps'},
];

const SIDE = 100;  // Of the SVG's viewBox.
const HEADROOM = 1.2;

/**
 * @param {HTMLElement} plot
 * @param {Measure} measure
 * @param {Sample[]} samples At least one.
 * @param {boolean} flowing Whether frames come, though there may be none in a given second.
 */
function draw(plot, {key, reference}, samples, flowing) {
  const last = samples[samples.length - 1];
  // A young history is stretched, so that a fresh page does not show empty plots for a minute.
  const span = last.time - samples[0].time || 1;
  /** @type {(series: keyof Sample) => number} */
  const peakOf = (series) => Math.max(...samples.map((sample) => sample[series]));
  const top = HEADROOM * Math.max(peakOf(key), peakOf(reference || key)) || 1;
  /** @type {(sample: Sample) => number} */
  const xOf = (sample) => SIDE * (1 - (last.time - sample.time) / span);
  /** @type {(series: keyof Sample) => string} */
  const trace = (series) =>
      samples.map((sample) => `${xOf(sample)},${SIDE * (1 - sample[series] / top)}`).join(' ');

  const line = trace(key);
  find(plot, '.line').setAttribute('points', line);
  find(plot, '.area').setAttribute('points', `${xOf(samples[0])},${SIDE} ${line} ${SIDE},${SIDE}`);
  if (reference) find(plot, '.reference').setAttribute('points', trace(reference));
  /** @type {(value: number) => string} */
  const rate = (value) => !value && flowing ? '<1' : figure(value);
  setTexts(plot, {
    'b': key === 'rate' ? rate(last[key]) : figure(last[key]),
    '.peak': reference ? `${rate(last[reference])} in` : `peak ${figure(peakOf(key))}`,
  });
}

export class Plots {
  /**
   * @param {HTMLElement} list
   * @param {Measure[]} measures
   */
  constructor(list, measures) {
    this.plots = measures.map((measure) => {
      const element = instantiate('plot');
      element.classList.add(measure.key);
      setTexts(element, {'dt': measure.title, '.unit': measure.unit});
      list.append(element);
      return {element, measure};
    });
  }

  /** @param {Stream} stream */
  show({name, live, standby}) {
    for (const {element, measure} of this.plots)
      draw(element, measure, historyOf(name), live && !standby);
  }
}
