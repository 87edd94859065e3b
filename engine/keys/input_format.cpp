#include "engine/keys/input_format.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

constexpr int kHighDefinitionRows = 720;

template <class T>
std::optional<T> first_of(const std::optional<T>& preferred, const std::optional<T>& other) {
  return preferred ? preferred : other;
}

}  // namespace

Result<InputFormat> resolve_input(const InputOptions& user, const InputOptions& tags) {
  const InputOptions& shape = tags.size ? tags : user;
  FrameFormat format;
  format.bands = std::max(user.bands, 1);
  if (format.bands > 1 && tags.size)
    return Error{Error::Code::bad_option, "bands come only as raw frames: give size too"};
  if (user.bands > 0) format.pixels = find_pixel_format("gray16le");
  if (shape.pixels != nullptr) format.pixels = shape.pixels;
  format.width = shape.size.value_or(Size{}).width;
  format.height = shape.size.value_or(Size{}).height;
  format.stride = user.stride;
  format.plane_height = user.plane_height;
  format.rate = first_of(user.rate, tags.rate).value_or(format.rate);
  format.pixel_aspect = first_of(user.pixel_aspect, tags.pixel_aspect).value_or(Ratio{});
  format.rate_guessed = tags.rate_guessed || (user.live && !user.rate && !tags.rate);
  (user.follow_orientation.value_or(true) ? format.orientation : format.ignored_orientation) =
      tags.orientation;
  format.interlacing = tags.interlacing;
  format.transfer = tags.transfer;
  format.profile = tags.profile;
  format.tone_map = user.tone_map.value_or(true);

  const bool yuv = format.pixels->family == PixelFormat::Family::yuv;
  std::optional<Range> range = first_of(user.range, tags.range);
  if (!range && shape.named_full_range) range = Range::full;
  format.range = range.value_or(yuv ? Range::limited : Range::full);

  const std::optional<Matrix> matrix = first_of(user.matrix, tags.matrix);
  const bool broadcast_hd = format.range == Range::limited && format.height >= kHighDefinitionRows;
  if (yuv) format.matrix = matrix.value_or(broadcast_hd ? Matrix::bt709 : Matrix::bt601);

  const FrameLayout layout = TRY(lay_out(format));
  return InputFormat{format, layout, {.range = !range, .matrix = yuv && !matrix}};
}

FrameFormat unpacked_format(const FrameFormat& format) {
  const PixelFormat& pixels = *format.pixels;
  FrameFormat unpacked = format;
  unpacked.jpeg = Jpeg::no;
  if (pixels.packing == PixelFormat::Packing::none) return unpacked;
  unpacked.pixels = find_planar_format(pixels.family, 0, 0, pixels.depth);
  unpacked.altered |= pixels.packing == PixelFormat::Packing::bayer;
  return unpacked;
}

FrameFormat planar_format(const FrameFormat& format) {
  FrameFormat planar = unpacked_format(format);
  const PixelFormat& pixels = *planar.pixels;
  planar.pixels = find_planar_format(pixels.family, pixels.chroma_shift_x, pixels.chroma_shift_y,
                                     pixels.high_bits ? 16 : pixels.depth);
  planar.altered |= pixels.high_bits;
  return planar;
}

FrameFormat upright_format(const FrameFormat& format) {
  if (format.orientation == Orientation{}) return unpacked_format(format);
  FrameFormat upright = planar_format(format);
  upright.orientation = {};
  if (format.orientation.degrees % 180 == 0) return upright;
  std::swap(upright.width, upright.height);
  std::swap(upright.pixel_aspect.numerator, upright.pixel_aspect.denominator);
  // On its side 4:2:2 would be 4:4:0, which few decode, so its chroma is repeated to 4:4:4.
  const PixelFormat& pixels = *upright.pixels;
  if (pixels.chroma_shift_x != pixels.chroma_shift_y)
    upright.pixels = find_planar_format(pixels.family, 0, 0, pixels.depth);
  return upright;
}

InputOptions spell_out(const FrameFormat& format) {
  return {.size = Size{format.width, format.height},
          .pixels = format.pixels,
          .stride = format.stride,
          .plane_height = format.plane_height,
          .rate = format.rate,
          .pixel_aspect = format.pixel_aspect,
          .range = format.range,
          .matrix = format.matrix,
          .bands = format.bands > 1 ? format.bands : 0,
          .jpeg = format.jpeg != Jpeg::no};
}

std::optional<Size> parse_size(std::string_view text) {
  const auto width = parse_integer(take_until(text, 'x'), 1, kMaxSide);
  const auto height = parse_integer(text, 1, kMaxSide);
  if (!width || !height) return {};
  return Size{static_cast<int>(*width), static_cast<int>(*height)};
}

std::string show_size(Size size) { return concat(size.width, "x", size.height); }

std::optional<Ratio> parse_ratio(std::string_view text, char separator) {
  const auto numerator = parse_integer(take_until(text, separator), 1, INT_MAX);
  const auto denominator = parse_integer(text, 1, INT_MAX);
  if (!numerator || !denominator) return {};
  return reduce({static_cast<int>(*numerator), static_cast<int>(*denominator)});
}

}  // namespace mjpegd
