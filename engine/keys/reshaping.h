#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/keys/input_format.h"

namespace mjpegd {

struct Rectangle {
  Size size;
  int x = 0;
  int y = 0;

  [[nodiscard]] bool contains(const Rectangle& part) const {
    return part.x >= x && part.y >= y && part.x + part.size.width <= x + size.width &&
           part.y + part.size.height <= y + size.height;
  }

  bool operator==(const Rectangle&) const = default;
};

/// Reads WIDTHxHEIGHT+X+Y.
std::optional<Rectangle> parse_rectangle(std::string_view text);
std::string show_rectangle(const Rectangle& part);

/// Fails if the rectangle that `key` gives leaves the picture.
Result<> check_inside(std::string_view key, const Rectangle& part, Size picture);

/// How a picture meets a width and a height that are both given.
enum class Fit : std::uint8_t { stretch, contain, cover };

enum class Flip : std::uint8_t { horizontal, vertical, both };

/// What is done to a picture before it is encoded, in this order.
struct Reshaping {
  std::optional<Rectangle> crop;
  /// The picture is then cut to this shape. No key sets it: it keeps what a stream's `fit=cover`
  /// cuts away from a rendition of another size.
  std::optional<Size> shape;
  int width = 0;  ///< 0 to follow the height, or else the source.
  int height = 0;
  Fit fit = Fit::stretch;
  bool square_pixels = false;  ///< Those sides are then of the picture as it is meant to be seen.
  int percent = 100;           ///< Of the size that those give. No key sets it: it is for `adapt`.
  int rotate = 0;              ///< Degrees, clockwise.
  std::optional<Flip> flip;
  bool clock = false;
  std::string caption;

  bool operator==(const Reshaping&) const = default;
};

/// A reshaping worked out for one format.
struct Geometry {
  Rectangle window;  ///< Of the source. Its corner is on the chroma grid.
  Size natural;      ///< The window's size, with square pixels if those are asked for.
  Size scaled;
  Size output;         ///< After turning.
  Ratio pixel_aspect;  ///< Of the output.

  [[nodiscard]] bool enlarges() const {
    return scaled.width > natural.width || scaled.height > natural.height;
  }
};

/// Fails if the crop leaves the picture, or a side would be too long.
Result<Geometry> geometry_of(const Reshaping& reshaping, const FrameFormat& format);

}  // namespace mjpegd
