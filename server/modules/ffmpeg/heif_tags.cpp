#include "server/modules/ffmpeg/heif_tags.h"

#include <fmt/core.h>

#include <string>
#include <vector>

#include "proto/format_names.h"

namespace mjpegd {
namespace {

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
