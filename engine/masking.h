#pragma once

#include "encoder/base/frame.h"
#include "engine/keys/mask.h"

namespace mjpegd {

/// The mask's parts in a picture as it is stored, before it is turned upright, and after it has
/// been unpacked, or decoded at its size divided by `shrink`.
Result<std::vector<Rectangle>> stored_mask(const Mask& mask, const FrameFormat& stored, int shrink);

/// Copies `from` into `to`, which has its format, with black in place of every sample that one of
/// the parts touches.
void copy_masked(const Frame& from, std::span<const Rectangle> parts, Frame& to);

}  // namespace mjpegd
