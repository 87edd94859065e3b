#include "server/modules/ffmpeg/still_tags.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "encoder/jpeg/exif.h"
#include "proto/format_names.h"
#include "server/pictures/icc.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

namespace mjpegd {
namespace {

std::string_view bytes_after(std::string_view bytes, std::size_t count) {
  return bytes.substr(std::min(count, bytes.size()));
}

/// Empty if there is none before the pixels. Browsers ignore those that come later.
std::string_view png_chunk(std::string_view chunks, std::string_view type) {
  while (chunks.size() >= 8) {
    const std::size_t size = take_big_endian(chunks, 4);
    if (chunks.starts_with("IDAT")) break;
    if (chunks.starts_with(type)) return chunks.substr(4, size);
    chunks = bytes_after(chunks, size + 8);
  }
  return {};
}

/// What gAMA and cHRM say. As in browsers, cHRM alone says nothing, and a gamma of 2.2 is sRGB's.
ColourProfile png_gamma_profile(std::string_view chunks) {
  constexpr double kUnit = 100'000;
  constexpr std::size_t kColourTypeAt = 9;
  for (const std::string_view stronger : {"cICP", "iCCP", "sRGB"}) {
    if (!png_chunk(chunks, stronger).empty()) return {};
  }
  std::string_view stated = png_chunk(chunks, "gAMA");
  const double inverse = take_big_endian(stated, 4) / kUnit;
  const std::string_view header = png_chunk(chunks, "IHDR");
  if (inverse < 0.1 || inverse > 10 || header.size() <= kColourTypeAt) return {};
  const bool grey = (header[kColourTypeAt] & 2) == 0;

  Chromaticities points = kSrgbChromaticities;
  if (stated = png_chunk(chunks, "cHRM"); stated.size() == 4 * points.size() && !grey) {
    for (double& value : points) value = take_big_endian(stated, 4) / kUnit;
    if (std::ranges::max(points) > 1 || points[1] == 0) points = kSrgbChromaticities;
  }
  const auto close = [](double a, double b) { return std::abs(a - b) < 0.005; };
  if (close(inverse, 1 / 2.2) && std::ranges::equal(points, kSrgbChromaticities, close)) return {};
  return make_profile(grey ? 1 : 3, 1 / inverse, points);
}

Result<StillTags> read_webp_tags(std::string_view chunks) {
  StillTags tags;
  while (chunks.size() >= 8) {
    const std::size_t size = AV_RL32(&chunks[4]);
    if (chunks.starts_with("ANIM")) return unreadable_picture("an animated WebP");
    if (chunks.starts_with("ICCP") && size <= ColourProfile::kMaxBytes)
      tags.profile = ColourProfile(std::string(chunks.substr(8, size)));
    chunks = bytes_after(chunks, 8 + size + size % 2);
  }
  return tags;
}

Result<StillTags> read_tiff_tags(std::string_view file) {
  constexpr std::uint16_t kCompressionTag = 259;
  constexpr std::uint16_t kPhotometricTag = 262;
  constexpr std::uint16_t kTileWidthTag = 322;
  constexpr std::uint32_t kOldJpeg = 6;
  constexpr std::uint32_t kJpeg = 7;
  constexpr std::uint32_t kMosaic = 32803;
  // FFmpeg reads tiles and JPEG only in a DNG's mosaic, and leaves any other such picture black.
  if (find_tiff_number(file, kPhotometricTag) != kMosaic) {
    if (find_tiff_number(file, kTileWidthTag)) return unreadable_picture("a tiled TIFF");
    const std::uint32_t compression = find_tiff_number(file, kCompressionTag).value_or(0);
    if (compression == kOldJpeg || compression == kJpeg)
      return unreadable_picture("a TIFF with JPEG compression");
  }
  return StillTags{.orientation = exif_orientation(file)};
}

}  // namespace

Result<StillTags> read_still_tags(std::string_view file) {
  const std::string_view format = picture_format_name(file);
  if (format == "PNG") return read_png_tags(bytes_after(file, 8));
  if (format == "WebP") return read_webp_tags(bytes_after(file, 12));
  if (format == "TIFF") return read_tiff_tags(file);
  return StillTags{};
}

StillTags read_png_tags(std::string_view chunks) {
  return {exif_orientation(png_chunk(chunks, "eXIf")), png_gamma_profile(chunks)};
}

Error unreadable_picture(std::string_view what) {
  return {
      Error::Code::bad_header,
      fmt::format("the input is {}, which can't be read: save it as a JPEG or a plain PNG", what)};
}

std::uint32_t take_big_endian(std::string_view& bytes, std::size_t count) {
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(0, count))
    value = value << 8 | static_cast<std::uint8_t>(byte);
  bytes = bytes_after(bytes, count);
  return value;
}

}  // namespace mjpegd
