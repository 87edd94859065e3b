#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proto/input_format.h"

namespace mjpegd {

struct Rectangle {
  Size size;
  int x = 0;
  int y = 0;

  bool operator==(const Rectangle&) const = default;
};

/// What is blacked out, in the upright picture.
using Mask = std::vector<Rectangle>;

/// How a picture meets a width and a height that are both given.
enum class Fit : std::uint8_t { stretch, contain, cover };

enum class Flip : std::uint8_t { horizontal, vertical, both };

/// What is done to a picture before it is encoded, in this order.
struct Reshaping {
  std::optional<Rectangle> crop;
  int width = 0;  ///< 0 to follow the height, or else the source.
  int height = 0;
  Fit fit = Fit::stretch;
  int percent = 100;  ///< Of the size that those give. No key sets it: it is for `adapt`.
  int rotate = 0;     ///< Degrees, clockwise.
  std::optional<Flip> flip;
  bool clock = false;
  std::string caption;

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

/// Fails if a rectangle leaves the picture.
Result<> check_mask(const Mask& mask, Size picture);

/// Fails if the crop leaves the picture, or a side would be too long.
Result<ReshapePlan> plan_reshape(const Reshaping& reshaping, const FrameFormat& format);

}  // namespace mjpegd
