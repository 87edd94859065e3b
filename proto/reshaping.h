#pragma once

#include <cstdint>
#include <optional>

#include "proto/input_format.h"

namespace mjpegd {

struct Rectangle {
  Size size;
  int x = 0;
  int y = 0;

  bool operator==(const Rectangle&) const = default;
};

enum class Flip : std::uint8_t { horizontal, vertical, both };

/// What is done to a picture before it is encoded, in this order.
struct Reshaping {
  std::optional<Rectangle> crop;
  int width = 0;  ///< 0 to follow the height, or else the source.
  int height = 0;
  int percent = 100;  ///< Of the size that those give. No key sets it: it is for `adapt`.
  int rotate = 0;     ///< Degrees, clockwise.
  std::optional<Flip> flip;
  bool clock = false;

  bool operator==(const Reshaping&) const = default;
};

/// A reshaping worked out for one format.
struct ReshapePlan {
  Rectangle window;  ///< Of the source. Its corner is on the chroma grid.
  Size scaled;
  Size output;         ///< After turning.
  Ratio pixel_aspect;  ///< Of the output.

  [[nodiscard]] bool enlarges() const {
    return scaled.width > window.size.width || scaled.height > window.size.height;
  }
};

/// Fails if the crop leaves the picture, or a side would be too long.
Result<ReshapePlan> plan_reshape(const Reshaping& reshaping, const FrameFormat& format);

}  // namespace mjpegd
