#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "encoder/base/frame_format.h"

namespace mjpegd {

/// A line of text as a grey picture, with a margin around it.
struct TextLine {
  Size size;
  std::vector<std::uint8_t> ink;  ///< Tight rows, in which 255 is fully covered.
};

/// Sets UTF-8 of any script in the system's fonts. The letters are `height` pixels high, or down to
/// `least_height` if they would not fit in `width`. What still does not fit becomes an ellipsis.
/// The latest 8 MiB of lines are kept, since every frame asks for the same one. Thread-safe.
Result<std::shared_ptr<const TextLine>> typeset(std::string_view text, int height, int least_height,
                                                int width);

}  // namespace mjpegd
