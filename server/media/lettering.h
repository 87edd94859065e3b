#pragma once

#include <string_view>

#include "encoder/frame.h"

/// Text on frames of 8-bit planes or 24-bit pixels, in capitals. What does not fit is cut off.
namespace mjpegd {

/// White on black, in the top left corner.
void draw_caption(Frame& frame, std::string_view text);

/// Fills the whole frame, and writes the text in the middle.
void draw_card(Frame& frame, std::string_view text);

}  // namespace mjpegd
