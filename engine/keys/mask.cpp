#include "engine/keys/mask.h"

#include <algorithm>
#include <cmath>

#include "encoder/base/arithmetic.h"
#include "encoder/base/text.h"

namespace mjpegd {
namespace {

/// Cameras round their modes to whole blocks, as 1920x1088 is rounded.
constexpr double kShapeTolerance = 0.01;

FrameFormat upright_by_tags(FrameFormat format) {
  if (format.ignored_orientation != Orientation{}) format.orientation = format.ignored_orientation;
  return upright_format(format);
}

bool has_shape_of(Size drawn_on, const FrameFormat& picture) {
  const double drawn = static_cast<double>(drawn_on.width) / drawn_on.height;
  const double stored = static_cast<double>(picture.width) / picture.height;
  const double shown = stored * picture.pixel_aspect.numerator / picture.pixel_aspect.denominator;
  return std::min(std::abs(stored / drawn - 1), std::abs(shown / drawn - 1)) <= kShapeTolerance;
}

Rectangle scaled_outward(const Rectangle& part, Size from, Size to) {
  const int left = part.x * to.width / from.width;
  const int top = part.y * to.height / from.height;
  const int right = divide_up((part.x + part.size.width) * to.width, from.width);
  const int bottom = divide_up((part.y + part.size.height) * to.height, from.height);
  return {{right - left, bottom - top}, left, top};
}

}  // namespace

Mask Mask::first_seen_on(const FrameFormat& picture) const {
  if (!needs_size()) return *this;
  const FrameFormat upright = upright_by_tags(picture);
  return {parts, Size{upright.width, upright.height}, /*size_from_picture=*/true};
}

std::optional<Mask> parse_mask(std::string_view text) {
  Mask mask;
  if (text == "off") return mask;
  if (const std::size_t at = text.find('@'); at != std::string_view::npos) {
    mask.drawn_on = parse_size(trimmed(text.substr(at + 1)));
    if (!mask.drawn_on) return {};
    text = text.substr(0, at);
  }
  while (const std::optional<Rectangle> part = parse_rectangle(trimmed(take_until(text, ',')))) {
    if (mask.parts.size() == Mask::kMostParts) break;
    if (mask.drawn_on && !Rectangle{*mask.drawn_on}.contains(*part)) break;
    mask.parts.push_back(*part);
    if (text.empty()) return mask;
  }
  return {};
}

std::string show_mask(const Mask& mask) {
  std::string text;
  for (const Rectangle& part : mask.parts)
    text += concat(text.empty() ? "" : ",", show_rectangle(part));
  return mask.drawn_on && !mask.size_from_picture ? concat(text, "@", show_size(*mask.drawn_on))
                                                  : text;
}

Result<std::vector<Rectangle>> place_mask(const Mask& mask, const FrameFormat& format) {
  if (mask.empty()) return mask.parts;
  const FrameFormat upright = upright_by_tags(format);
  const Size picture = {upright.width, upright.height};
  const Size drawn_on = mask.drawn_on.value_or(picture);
  if (!has_shape_of(drawn_on, upright)) {
    return Error{Error::Code::bad_option,
                 concat("the mask was drawn on ", show_size(drawn_on), ", and a picture of ",
                        show_size(picture), " has another shape: measure it again, and end it in @",
                        show_size(picture))};
  }
  std::vector<Rectangle> placed;
  for (const Rectangle& part : mask.parts) {
    TRY(check_inside("mask", part, drawn_on));
    placed.push_back(scaled_outward(part, drawn_on, picture));
  }
  return placed;
}

}  // namespace mjpegd
