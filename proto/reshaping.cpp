#include "proto/reshaping.h"

#include <algorithm>

#include "proto/text.h"

namespace mjpegd {
namespace {

int in_proportion(int side, int other_after, int other_before) {
  return std::max((side * other_after + other_before / 2) / other_before, 1);
}

}  // namespace

Result<ReshapePlan> plan_reshape(const Reshaping& reshaping, const FrameFormat& format) {
  Rectangle window = reshaping.crop.value_or(Rectangle{{format.width, format.height}});
  const auto [width, height] = window.size;
  if (window.x + width > format.width || window.y + height > format.height) {
    return Error{Error::Code::bad_option,
                 concat("crop ", width, "x", height, "+", window.x, "+", window.y,
                        " leaves the picture: keep it within ", format.width, "x", format.height)};
  }
  window.x &= -(1 << format.pixels->chroma_shift_x);
  window.y &= -(1 << format.pixels->chroma_shift_y);

  Size scaled = {reshaping.width, reshaping.height};
  if (scaled == Size{}) scaled = window.size;
  if (scaled.width == 0) scaled.width = in_proportion(width, scaled.height, height);
  if (scaled.height == 0) scaled.height = in_proportion(height, scaled.width, width);
  if (std::max(scaled.width, scaled.height) > kMaxSide) {
    return Error{Error::Code::bad_size, concat("scaling gives ", scaled.width, "x", scaled.height,
                                               ": keep both sides within ", kMaxSide)};
  }
  return ReshapePlan{window, scaled,
                     reshaping.rotate % 180 == 0 ? scaled : Size{scaled.height, scaled.width}};
}

}  // namespace mjpegd
