#include "server/modules/ffmpeg/playlist.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "encoder/base/text.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMostListBytes = 2 << 20;
/// Of what FFmpeg makes of a list, in which every entry has its whole URL and that of its key.
constexpr std::size_t kMostParsedBytes = 16 << 20;
constexpr std::size_t kMostVariants = 100;
/// The best one is played. The others are there in case that one fails.
constexpr std::size_t kOpenedVariants = 4;

constexpr std::string_view kVariantTag = "#EXT-X-STREAM-INF:";
constexpr std::string_view kRenditionTag = "#EXT-X-MEDIA:";
constexpr std::string_view kInitSectionTag = "#EXT-X-MAP:";

class ListInput final : public ByteInput {
 public:
  explicit ListInput(std::string text) : text_(std::move(text)), rest_(text_) {}

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override {
    const std::size_t count = fill_space(space, rest_);
    rest_.remove_prefix(count);
    return count;
  }

  const std::string text_;
  std::string_view rest_;
};

/// It ends a line wherever FFmpeg does.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of(std::string_view("\r\n\0", 3)));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

struct Variant {
  std::int64_t bandwidth = 0;
  std::string_view tag;
  std::string_view url;
};

std::int64_t bandwidth_of(std::string_view tag) {
  for (tag.remove_prefix(kVariantTag.size()); !tag.empty();) {
    std::string_view value = trimmed(take_until(tag, ','));
    if (take_until(value, '=') == "BANDWIDTH")
      return parse_integer(value, 0, INT64_MAX).value_or(0);
  }
  return 0;
}

Error oversized(std::string_view what) {
  return errors::bad_size(
      "its playlist {}: have the server list less, or give the URL of the video itself", what);
}

}  // namespace

Result<std::string> read_list(ByteInput& input) {
  std::string text;
  std::vector<std::uint8_t> piece(1 << 16);
  while (text.size() <= kMostListBytes) {
    const std::size_t count = TRY(input.read({piece, {}}));
    if (count == 0) return text;
    text += text_of(std::span(piece).first(count));
  }
  return oversized(fmt::format("is over {} MiB", kMostListBytes >> 20));
}

std::unique_ptr<ByteInput> replay_list(std::string text) {
  return std::make_unique<ListInput>(std::move(text));
}

Result<std::string> PlaylistLimits::admit_first(std::string text, std::string_view url) {
  std::vector<Variant> variants;  // The best comes first.
  std::string_view tag;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = trimmed(take_line(rest));
    if (line.starts_with(kVariantTag)) tag = line;
    if (tag.empty() || line.empty() || line.starts_with('#')) continue;
    if (variants.size() == kMostVariants)
      return oversized(fmt::format("has over {} variants", kMostVariants));
    const Variant variant = {bandwidth_of(tag), tag, line};
    variants.insert(
        std::ranges::upper_bound(variants, variant.bandwidth, std::greater(), &Variant::bandwidth),
        variant);
    tag = {};
  }
  if (variants.empty()) return admit_segments(std::move(text), url);
  variants.resize(std::min(variants.size(), kOpenedVariants));
  std::string best = fmt::format("{}\n", kPlaylistStart);
  for (const Variant& variant : variants) best += fmt::format("{}\n{}\n", variant.tag, variant.url);
  return best;
}

/// A live playlist names the same section each time, and FFmpeg would keep every mention of it.
void PlaylistLimits::drop_repeated_init_section(std::string& text) {
  const std::size_t start = text.find(kInitSectionTag);
  const bool just_one = start != std::string::npos && start == text.rfind(kInitSectionTag);
  std::string_view rest = just_one ? std::string_view(text).substr(start) : "";
  const std::string line(take_line(rest));
  if (std::exchange(init_section_, line) == line && just_one) text.erase(start, line.size());
}

Result<std::string> PlaylistLimits::admit_segments(std::string text, std::string_view url) {
  constexpr std::size_t kEntryBytes = 128;
  if (playing_) drop_repeated_init_section(text);
  std::size_t parsed_bytes = text.size();
  std::size_t key_bytes = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.starts_with(kVariantTag) || line.starts_with(kRenditionTag))
      return errors::bad_size(
          "its playlist names further lists where segments should be: give the URL of a playlist "
          "of segments");
    const std::size_t entry_bytes = kEntryBytes + url.size() + key_bytes;
    if (line.starts_with("#EXT-X-KEY:")) {
      key_bytes = url.size() + line.size();
    } else if (line.starts_with(kInitSectionTag)) {
      init_section_bytes_ += entry_bytes + line.size();
    } else if (!line.empty() && !line.starts_with('#')) {
      parsed_bytes += entry_bytes;
    }
  }
  if (parsed_bytes > kMostParsedBytes)
    return oversized(fmt::format("would take over {} MiB in memory", kMostParsedBytes >> 20));
  if (init_section_bytes_ > kMostParsedBytes)
    return oversized(fmt::format("has named over {} MiB of EXT-X-MAP entries since it was opened",
                                 kMostParsedBytes >> 20));
  return text;
}

}  // namespace mjpegd
