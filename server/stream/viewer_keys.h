#pragma once

#include "engine/keys/recipe_patch.h"

/// What a viewer may ask for, and what it may see.
namespace mjpegd {

/// Reads a viewer's or an output's keys. It refuses those that belong to the stream.
Result<RecipePatch> parse_viewer_keys(const Fields& fields);

/// The stream's recipe with a viewer's or an output's keys. Another size is a size of what the
/// stream shows, so it keeps the cut of the stream's `fit=cover`.
Recipe with_viewer_keys(const Recipe& streams, const RecipePatch& keys);

/// Whether they give a width or a height that is not `off`.
bool gives_size(const RecipePatch& keys);

/// Whether a rendition shows something of such frames that the stream's own keys cut away, or lacks
/// the stream's caption or clock. Only the admin may see such a rendition.
bool shows_more(const Recipe& viewers, const Recipe& streams, const FrameFormat& format);

/// What any other viewer is told.
Error shows_more_refusal();

/// Fails if a viewer's recipe can't be applied to such frames, or would make them larger than both
/// they and the stream's own rendition are.
Result<> check_viewer_recipe(const Recipe& viewers, const Recipe& streams,
                             const FrameFormat& format);

/// Whether browsers would show the pictures squeezed, and the keys say nothing of square pixels.
bool needs_square_pixels(const Recipe& streams, const RecipePatch& keys, const FrameFormat& format);

}  // namespace mjpegd
