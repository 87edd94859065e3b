#include "server/modules/ffmpeg/still_tags.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "encoder/jpeg/exif.h"
#include "proto/format_names.h"
#include "server/pictures/icc.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include "server/log/errors.h"

namespace mjpegd {
namespace {

std::string_view bytes_after(std::string_view bytes, std::size_t count) {
  return bytes.substr(std::min(count, bytes.size()));
}

/// Takes a big-endian number of up to 4 bytes off the front. What is missing counts for nothing.
std::uint32_t take_big_endian(std::string_view& bytes, std::size_t count) {
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(0, count))
    value = value << 8 | static_cast<std::uint8_t>(byte);
  bytes = bytes_after(bytes, count);
  return value;
}

/// It is empty if there is none before the pixels. Browsers ignore those that come later.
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

constexpr std::size_t kMostHeifHeaderBytes = 2 << 20;

struct HeifBox {
  std::string_view type;
  std::string_view body;

  /// Takes the version and the flags that some boxes start with.
  std::pair<std::uint32_t, std::uint32_t> take_version() {
    const std::uint32_t version = take_big_endian(body, 1);
    return {version, take_big_endian(body, 3)};
  }
};

/// It stops at the first box that is not whole.
std::vector<HeifBox> boxes_in(std::string_view bytes) {
  std::vector<HeifBox> boxes;
  while (true) {
    std::string_view rest = bytes;
    const std::size_t size = take_big_endian(rest, 4);
    if (size < 8 || size > bytes.size()) return boxes;
    boxes.push_back({rest.substr(0, 4), rest.substr(4, size - 8)});
    bytes.remove_prefix(size);
  }
}

HeifBox find_box(std::string_view bytes, std::string_view type) {
  for (const HeifBox& box : boxes_in(bytes)) {
    if (box.type == type) return box;
  }
  return {};
}

std::string_view type_of_item(std::string_view meta, std::uint32_t item) {
  HeifBox list = find_box(meta, "iinf");
  take_big_endian(list.body, list.take_version().first == 0 ? 2 : 4);
  for (HeifBox entry : boxes_in(list.body)) {
    const std::uint32_t id = take_big_endian(entry.body, entry.take_version().first < 3 ? 2 : 4);
    take_big_endian(entry.body, 2);
    if (id == item) return entry.body.substr(0, 4);
  }
  return {};
}

/// They come in the order in which they apply.
std::vector<HeifBox> properties_of_item(std::string_view meta, std::uint32_t item) {
  const std::string_view both = find_box(meta, "iprp").body;
  const std::vector<HeifBox> all = boxes_in(find_box(both, "ipco").body);
  HeifBox links = find_box(both, "ipma");
  const auto [version, flags] = links.take_version();
  const bool wide = (flags & 1) != 0;
  take_big_endian(links.body, 4);
  std::vector<HeifBox> found;
  while (!links.body.empty() && found.empty()) {
    const std::uint32_t id = take_big_endian(links.body, version == 0 ? 2 : 4);
    for (std::uint32_t count = take_big_endian(links.body, 1); count > 0; --count) {
      const std::size_t number = take_big_endian(links.body, wide ? 2 : 1) & (wide ? 0x7fff : 0x7f);
      if (id == item && number >= 1 && number <= all.size()) found.push_back(all[number - 1]);
    }
  }
  return found;
}

StillTags tags_among(const std::vector<HeifBox>& properties) {
  StillTags tags;
  auto& [degrees, mirrored] = tags.orientation;
  for (auto [type, body] : properties) {
    if (type == "irot") {
      // It turns anticlockwise, and a mirror before it reverses that.
      const int quarters = static_cast<int>(take_big_endian(body, 1) & 3);
      degrees = (degrees + 90 * (mirrored ? quarters : 4 - quarters)) % 360;
    } else if (type == "imir") {
      const bool swaps_top_and_bottom = (take_big_endian(body, 1) & 1) == 0;
      if (swaps_top_and_bottom) degrees = (degrees + 180) % 360;
      mirrored = !mirrored;
    } else if (type == "colr" && (body.starts_with("prof") || body.starts_with("rICC"))) {
      tags.profile = ColourProfile(std::string(body.substr(4)));
    }
  }
  return tags;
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
  return errors::bad_header(
      "the input is {}, which can't be read: save it as a JPEG or a plain PNG", what);
}

Result<StillTags> read_heif_tags(ByteInput& input) {
  Result<std::string_view> start = input.peek(kFormatSignatureBytes);
  if (!start) return start.error();
  const std::string_view format = picture_format_name(*start);
  if (format != "AVIF" && format != "HEIC" && format != "HEIF") return StillTags{};
  start = input.peek(kMostHeifHeaderBytes, kMostHeifHeaderBytes);
  if (!start) return start.error();

  HeifBox meta = find_box(*start, "meta");
  meta.take_version();
  HeifBox primary = find_box(meta.body, "pitm");
  const std::uint32_t item =
      take_big_endian(primary.body, primary.take_version().first == 0 ? 2 : 4);
  const std::string_view type = type_of_item(meta.body, item);
  // FFmpeg would give one of the parts as if it were the picture.
  if (type == "grid" || type == "iovl") return unreadable_picture(fmt::format("tiled {}", format));
  return tags_among(properties_of_item(meta.body, item));
}

}  // namespace mjpegd
