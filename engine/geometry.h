#pragma once

#include "encoder/base/frame.h"
#include "engine/keys/reshaping.h"

namespace mjpegd {

/// A part of a frame, which shares its pixels. The window's corner is on the chroma grid.
Frame cropped(const Frame& frame, const Rectangle& window);

/// A turn and then a flip, as the way in which the source is read.
struct Turn {
  bool transposed = false;  ///< Its rows become columns.
  bool from_the_right = false;
  bool from_the_bottom = false;

  static Turn of(int degrees, std::optional<Flip> flip);
};

/// Copies `from` into `to`, turned and then mirrored, at any depth. `to` has a plane for each
/// channel of `from`. It has the turned size, and is 4:4:4 if a turn would make it 4:4:0.
void reorient(const Frame& from, Frame& to, int degrees, std::optional<Flip> flip);

}  // namespace mjpegd
