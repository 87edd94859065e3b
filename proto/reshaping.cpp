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

/// The middle of a window, in that shape.
Rectangle cut_to(Size shape, const Rectangle& window) {
  const Size kept = within(window.size, shape);
  return {kept, window.x + (window.size.width - kept.width) / 2,
          window.y + (window.size.height - kept.height) / 2};
}

Rectangle on_chroma_grid(const Rectangle& window, const PixelFormat& pixels) {
  return {window.size, window.x & -(1 << pixels.chroma_shift_x),
          window.y & -(1 << pixels.chroma_shift_y)};
}

}  // namespace

std::optional<Rectangle> parse_rectangle(std::string_view text) {
  // A query turns plus signs into spaces, unless they are escaped.
  const char separator = text.find(' ') == std::string_view::npos ? '+' : ' ';
  const std::optional<Size> size = parse_size(take_until(text, separator));
  const auto x = parse_integer(take_until(text, separator), 0, kMaxSide);
  const auto y = parse_integer(text, 0, kMaxSide);
  if (!size || !x || !y) return {};
  return Rectangle{*size, static_cast<int>(*x), static_cast<int>(*y)};
}

std::string show_rectangle(const Rectangle& part) {
  return concat(show_size(part.size), "+", part.x, "+", part.y);
}

Result<> check_inside(std::string_view key, const Rectangle& part, Size picture) {
  if (Rectangle{picture}.contains(part)) return {};
  return Error{Error::Code::bad_option,
               concat(key, " ", show_rectangle(part), " leaves the picture: keep it within ",
                      show_size(picture))};
}

Result<ReshapePlan> plan_reshape(const Reshaping& reshaping, const FrameFormat& format) {
  Rectangle window = reshaping.crop.value_or(Rectangle{{format.width, format.height}});
  if (const Result<> inside = check_inside("crop", window, {format.width, format.height}); !inside)
    return inside.error();
  Size scaled = {reshaping.width, reshaping.height};
  const bool boxed = scaled.width > 0 && scaled.height > 0;
  if (reshaping.shape) window = on_chroma_grid(cut_to(*reshaping.shape, window), *format.pixels);
  if (boxed && reshaping.fit == Fit::cover) window = cut_to(scaled, window);
  window = on_chroma_grid(window, *format.pixels);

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
