#pragma once

#include "engine/keys/options.h"

/// What a viewer may ask for, and what it may see.
namespace mjpegd {

/// Checks a viewer's output keys, and spells them in one way, so that viewers can share a
/// rendition.
Result<Fields> normalize_viewer_keys(const Fields& keys);

/// The stream's recipe with a viewer's or an output's keys. Another size is a size of what the
/// stream shows, so it keeps the cut of the stream's `fit=cover`.
Recipe with_viewer_keys(const Recipe& streams, const Fields& change);

/// Whether a rendition shows something of such frames that the stream's own keys cut away, or lacks
/// the stream's caption or clock. Only the admin may see such a rendition.
bool shows_more(const Recipe& viewers, const Recipe& streams, const FrameFormat& format);

/// What any other viewer is told.
Error shows_more_refusal();

/// Fails if a viewer's recipe can't be applied to such frames, or would make them larger than both
/// they and the stream's own rendition are.
Result<> check_viewer_recipe(const Recipe& viewers, const Recipe& streams,
                             const FrameFormat& format);

/// Whether that change would give squeezed pictures, and says nothing of square pixels itself.
bool needs_square_pixels(const Recipe& streams, const Fields& change, const FrameFormat& format);
Field square_pixels_key();

}  // namespace mjpegd
