// The shapes of the server's answers. This file is not a module, so every file knows these names.

/**
 * @typedef {object} Input
 * @property {string} size
 * @property {string} format
 * @property {string} rate
 * @property {string} range
 * @property {string} matrix
 * @property {?string} orientation
 */

/**
 * @typedef {object} Output
 * @property {number} quality
 * @property {?number} bitrate
 * @property {?number} max_bytes
 * @property {?string} fps
 * @property {?string} idle_fps
 * @property {?string} crop
 * @property {?number} width
 * @property {?number} height
 * @property {string} fit
 * @property {?number} rotate
 * @property {?string} mask
 */

/**
 * @typedef {object} Rendition
 * @property {Partial<Output>} output
 * @property {number} rung
 * @property {boolean} delta
 * @property {number} viewers
 * @property {number} bitrate_out
 * @property {?string} error
 */

/**
 * @typedef {object} Destination
 * @property {string} url
 * @property {Partial<Output>} output Only its own keys.
 * @property {number} frames_written
 * @property {number} frames_dropped
 * @property {?string} error
 * @property {?string} cause The gist of the error.
 * @property {?number} failing_since In Unix seconds.
 */

/**
 * @typedef {object} Stream
 * @property {string} name
 * @property {?string} node
 * @property {boolean} live
 * @property {boolean} standby
 * @property {boolean} passthrough
 * @property {?boolean} moving
 * @property {boolean} controls
 * @property {?string} producer
 * @property {?number} last_live
 * @property {?string} reason
 * @property {number} viewers
 * @property {number} frames_in
 * @property {number} frames_encoded
 * @property {number} frames_repeated
 * @property {number} frames_passed
 * @property {number} frames_dropped
 * @property {number} fps_in
 * @property {number} fps_out
 * @property {number} bitrate_out
 * @property {number} delay_ms
 * @property {?Input} input
 * @property {Output} output
 * @property {Record<string, string|number|null> & {quality: number|string}} configured For each
 *     output key, the value that takes a change back.
 * @property {?string} mask_size
 * @property {?('admin'|'view')} playback Who may see its recordings; null if it has none.
 * @property {string[]} guessed
 * @property {Rendition[]} renditions
 * @property {Destination[]} outputs
 * @property {?string} error
 */

/**
 * A stretch that was recorded without a break.
 * @typedef {object} Span
 * @property {number} from In Unix seconds.
 * @property {number} to
 * @property {number} frames
 * @property {string} [when]
 */

/** @typedef {{from: number, to: number}} Stretch */

/** @typedef {{version: string, backend: string, streams: Stream[]}} Listing */

/**
 * @typedef {object} SiteEvent
 * @property {number} time In Unix seconds.
 * @property {string} type
 * @property {?string} stream
 * @property {?string} producer
 * @property {string} message
 * @property {?string} file
 * @property {?string} node
 */

/**
 * @typedef {object} Access
 * @property {'anyone'|'view'|'publish'|'admin'|'stream'|'link'} role
 * @property {boolean} may_view
 * @property {boolean} may_change
 * @property {?string} origin_refusal
 */

/**
 * @typedef {object} Control
 * @property {'integer'|'switch'|'menu'|'button'} type
 * @property {?number} value
 * @property {number} min
 * @property {number} max
 * @property {number} step
 * @property {number} default
 * @property {boolean} read_only
 * @property {boolean} inactive
 * @property {Record<string, string>} [menu]
 */
