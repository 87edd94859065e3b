#pragma once

#include <string_view>

#include "encoder/base/frame.h"

/// Text on frames of 8-bit planes. What does not fit is cut off. The clock and the card have
/// capitals of their own, so they need no font and are the same on every machine.
namespace mjpegd {

/// White on black, in the top left corner. This and the next give the size that they cover.
Size draw_clock(Frame& frame, std::string_view text);

/// Any line of UTF-8, white on black, at the left edge from row `top`.
Result<Size> draw_caption(Frame& frame, std::string_view text, int top);

/// Fills the whole frame, and writes the text in the middle.
void draw_card(Frame& frame, std::string_view text);

}  // namespace mjpegd
