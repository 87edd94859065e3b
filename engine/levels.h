#pragma once

#include "encoder/base/frame.h"
#include "engine/keys/recipe.h"

namespace mjpegd {

/// The samples of a grey frame, without the darkest and the brightest two-hundredth. Zeros are left
/// out too, since a depth camera marks with them what it could not measure.
Levels find_levels(const Frame& frame);

/// Stretches the grey samples between the levels to the 8 bits of `to`.
void apply_levels(const Frame& from, Frame& to, Levels levels);

}  // namespace mjpegd
