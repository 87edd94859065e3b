#pragma once

#include <memory>

#include "engine/keys/recipe_patch.h"
#include "server/sources/source.h"

namespace mjpegd {

/// A source's frames as a hello can describe them: raw, tight, upright, progressive if the recipe
/// asks for that, and SDR for a JPEG. With `passthrough`, upright JPEGs stay JPEGs.
std::unique_ptr<FrameSource> make_sendable(std::unique_ptr<FrameSource> source,
                                           const Recipe& recipe);

}  // namespace mjpegd
