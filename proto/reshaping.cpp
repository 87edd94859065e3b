#include "proto/reshaping.h"

#include <algorithm>
#include <climits>
#include <numeric>

#include "proto/text.h"

namespace mjpegd {
namespace {

int in_proportion(int side, int other_after, int other_before) {
  return std::max((side * other_after + other_before / 2) / other_before, 1);
}

/// A picture that is stretched to both sides keeps its shape on a screen that heeds the aspect.
Ratio stretched_aspect(Ratio aspect, Size before, Size after) {
  std::int64_t wide = std::int64_t{aspect.numerator} * before.width * after.height;
  std::int64_t high = std::int64_t{aspect.denominator} * before.height * after.width;
  const std::int64_t common = std::gcd(wide, high);
  wide /= common;
  high /= common;
  const std::int64_t divisor = std::max(wide, high) / INT_MAX + 1;
  return {std::max(static_cast<int>(wide / divisor), 1),
          std::max(static_cast<int>(high / divisor), 1)};
}

/// The largest size of that shape that is within `box`.
Size within(Size box, Size shape) {
  if (shape.width * box.height > shape.height * box.width)
    return {box.width, in_proportion(shape.height, box.width, shape.width)};
  return {in_proportion(shape.width, box.height, shape.height), box.height};
}

Result<> check_inside(std::string_view key, const Rectangle& part, Size picture) {
  const auto [width, height] = part.size;
  if (part.x + width <= picture.width && part.y + height <= picture.height) return {};
  return Error{Error::Code::bad_option,
               concat(key, " ", width, "x", height, "+", part.x, "+", part.y,
                      " leaves the picture: keep it within ", picture.width, "x", picture.height)};
}

}  // namespace

Result<> check_mask(const Mask& mask, Size picture) {
  for (const Rectangle& part : mask) {
    if (Result<> inside = check_inside("mask", part, picture); !inside) return inside;
  }
  return {};
}

Result<ReshapePlan> plan_reshape(const Reshaping& reshaping, const FrameFormat& format) {
  Rectangle window = reshaping.crop.value_or(Rectangle{{format.width, format.height}});
  if (const Result<> inside = check_inside("crop", window, {format.width, format.height}); !inside)
    return inside.error();
  Size scaled = {reshaping.width, reshaping.height};
  const bool boxed = scaled.width > 0 && scaled.height > 0;
  if (boxed && reshaping.fit == Fit::cover) {
    const Size kept = within(window.size, scaled);
    window = {kept, window.x + (window.size.width - kept.width) / 2,
              window.y + (window.size.height - kept.height) / 2};
  }
  window.x &= -(1 << format.pixels->chroma_shift_x);
  window.y &= -(1 << format.pixels->chroma_shift_y);

  const auto [width, height] = window.size;
  if (boxed && reshaping.fit == Fit::contain) scaled = within(scaled, window.size);
  if (scaled == Size{}) scaled = window.size;
  if (scaled.width == 0) scaled.width = in_proportion(width, scaled.height, height);
  if (scaled.height == 0) scaled.height = in_proportion(height, scaled.width, width);
  if (std::max(scaled.width, scaled.height) > kMaxSide) {
    return Error{Error::Code::bad_size, concat("scaling gives ", scaled.width, "x", scaled.height,
                                               ": keep both sides within ", kMaxSide)};
  }
  const Ratio aspect = boxed && reshaping.fit == Fit::stretch
                           ? stretched_aspect(format.pixel_aspect, window.size, scaled)
                           : format.pixel_aspect;
  scaled = {in_proportion(scaled.width, reshaping.percent, 100),
            in_proportion(scaled.height, reshaping.percent, 100)};
  if (reshaping.rotate % 180 == 0) return ReshapePlan{window, scaled, scaled, aspect};
  return ReshapePlan{
      window, scaled, {scaled.height, scaled.width}, {aspect.denominator, aspect.numerator}};
}

}  // namespace mjpegd
