#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/keys/reshaping.h"

namespace mjpegd {

/// What is blacked out of a picture that is upright by its tags, even where a key ignores those.
struct Mask {
  static constexpr std::size_t kMostParts = 32;

  std::vector<Rectangle> parts;
  /// The size of the picture that the parts were measured on. If the key does not give it, it is
  /// unknown until the mask meets a picture.
  std::optional<Size> drawn_on;
  bool size_from_picture = false;  ///< `drawn_on` was found in that way, so it is not in the key.

  [[nodiscard]] bool empty() const { return parts.empty(); }
  [[nodiscard]] bool needs_size() const { return !empty() && !drawn_on; }

  /// The mask as it is once it has met its first picture.
  [[nodiscard]] Mask first_seen_on(const FrameFormat& picture) const;

  bool operator==(const Mask&) const = default;
};

/// Reads the value of the key `mask`, which may be `off`.
std::optional<Mask> parse_mask(std::string_view text);
/// It is empty for no mask.
std::string show_mask(const Mask& mask);

/// The rectangles to black out once such pictures are upright, scaled outward from the size that
/// the mask was drawn on. It fails for a picture of another shape, where nobody can tell what to
/// hide.
Result<std::vector<Rectangle>> place_mask(const Mask& mask, const FrameFormat& format);

}  // namespace mjpegd
