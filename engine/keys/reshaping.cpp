#include "engine/keys/reshaping.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <numeric>
#include <utility>

#include "encoder/base/text.h"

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

int times(int side, Ratio factor) {
  const double product = 1.0 * side * factor.numerator / factor.denominator;
  return static_cast<int>(std::lround(std::clamp<double>(product, 1, INT_MAX)));
}

/// The rows stay as they are, as in video players, unless the picture would then be too wide.
Size with_square_pixels(Size stored, Ratio aspect) {
  const int width = times(stored.width, aspect);
  if (width <= kMaxSide) return {width, stored.height};
  return {stored.width, times(stored.height, {aspect.denominator, aspect.numerator})};
}

/// The middle of a window, in that shape as it is seen.
Rectangle cut_to(Size shape, const Rectangle& window, Ratio aspect) {
  const Size stored = with_square_pixels(shape, {aspect.denominator, aspect.numerator});
  const Size kept = within(window.size, stored);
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

Result<Geometry> geometry_of(const Reshaping& reshaping, const FrameFormat& format) {
  Rectangle window = reshaping.crop.value_or(Rectangle{{format.width, format.height}});
  TRY(check_inside("crop", window, {format.width, format.height}));
  Size scaled = {reshaping.width, reshaping.height};
  const bool boxed = scaled.width > 0 && scaled.height > 0;
  const bool covers = boxed && reshaping.fit == Fit::cover;
  const bool stretches = boxed && reshaping.fit == Fit::stretch;
  Ratio aspect = format.pixel_aspect;
  if (reshaping.shape)
    window = on_chroma_grid(cut_to(*reshaping.shape, window, aspect), *format.pixels);
  if (covers) window = cut_to(scaled, window, aspect);
  window = on_chroma_grid(window, *format.pixels);

  Size natural = window.size;
  if (covers || (reshaping.square_pixels && !stretches))
    natural = with_square_pixels(window.size, std::exchange(aspect, {}));
  const auto [width, height] = natural;
  if (boxed && reshaping.fit == Fit::contain) scaled = within(scaled, natural);
  if (scaled == Size{}) scaled = natural;
  if (scaled.width == 0) scaled.width = in_proportion(width, scaled.height, height);
  if (scaled.height == 0) scaled.height = in_proportion(height, scaled.width, width);
  if (std::max(scaled.width, scaled.height) > kMaxSide) {
    return Error{Error::Code::bad_size, concat("scaling gives ", scaled.width, "x", scaled.height,
                                               ": keep both sides within ", kMaxSide)};
  }
  if (stretches) aspect = stretched_aspect(aspect, window.size, scaled);
  scaled = {in_proportion(scaled.width, reshaping.percent, 100),
            in_proportion(scaled.height, reshaping.percent, 100)};
  if (reshaping.rotate % 180 == 0) return Geometry{window, natural, scaled, scaled, aspect};
  return Geometry{window,
                  natural,
                  scaled,
                  {scaled.height, scaled.width},
                  {aspect.denominator, aspect.numerator}};
}

}  // namespace mjpegd
