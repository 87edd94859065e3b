#pragma once

#include "encoder/frame.h"
#include "proto/reshaping.h"

namespace mjpegd {

/// A part of a frame, which shares its pixels. The window's corner is on the chroma grid.
Frame cropped(const Frame& frame, const Rectangle& window);

/// Copies `from` into `to`, turned and then mirrored. They have the same format, of 8-bit planes or
/// of 24-bit pixels, and `to` has the turned size.
void reorient(const Frame& from, Frame& to, int degrees, std::optional<Flip> flip);

}  // namespace mjpegd
