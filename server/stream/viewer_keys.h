#pragma once

#include "proto/options.h"

/// What a viewer may ask for.
namespace mjpegd {

/// Checks a viewer's output keys, and spells them in one way, so that viewers can share a
/// rendition.
Result<Fields> normalize_viewer_keys(const Fields& keys);

/// Fails if a viewer's recipe can't be applied to such frames, or would make them larger than both
/// they and the stream's own rendition are.
Result<> check_viewer_recipe(const Recipe& viewers, const Recipe& streams,
                             const FrameFormat& format);

}  // namespace mjpegd
