#pragma once

#include "encoder/frame.h"
#include "proto/reshaping.h"

namespace mjpegd {

/// The same parts of a picture as it is stored, before it is turned upright, and after it has been
/// decoded at its size divided by `shrink`.
Mask stored_mask(const Mask& upright, const FrameFormat& stored, int shrink);

/// Copies `from` into `to`, which has its format, with black in place of every sample that the mask
/// touches.
void copy_masked(const Frame& from, const Mask& mask, Frame& to);

}  // namespace mjpegd
