// The last minute of each stream's figures. The server keeps only the present.

/**
 * @typedef {object} Sample
 * @property {number} time In milliseconds.
 * @property {number} rateIn
 * @property {number} rate
 * @property {number} bitrate In Mbit/s.
 * @property {number} delay
 * @property {number} drops A second.
 * @property {number} dropped In all.
 */

const SPAN_MS = 60000;

/** @type {Map<string, Sample[]>} */
let histories = new Map();

/**
 * Adds a sample of each stream, and forgets those that have ended.
 * @param {Stream[]} streams
 */
export function record(streams) {
  const time = performance.now();
  histories = new Map(streams.map((stream) => {
    const samples = historyOf(stream.name).filter((sample) => time - sample.time <= SPAN_MS);
    const last = samples[samples.length - 1];
    // The count starts afresh when the stream does.
    const lost = last ? Math.max(0, stream.frames_dropped - last.dropped) : 0;
    samples.push({
      time,
      rateIn: stream.fps_in,
      rate: stream.fps_out,
      bitrate: stream.bitrate_out / 1e6,
      delay: stream.delay_ms,
      drops: lost && 1000 * lost / (time - last.time),
      dropped: stream.frames_dropped,
    });
    return [stream.name, samples];
  }));
}

/**
 * @param {string} name
 * @return {Sample[]} Oldest first.
 */
export function historyOf(name) { return histories.get(name) || []; }
