#include "server/sources/probe.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <optional>

#include "proto/format_names.h"
#include "proto/jpeg_reader.h"
#include "proto/y4m.h"
#include "server/modules/modules.h"

namespace mjpegd {
namespace {

constexpr std::size_t kProbeBytes = 2048;

std::string first_bytes_of(const std::string& path) {
  std::string start(kProbeBytes, 0);
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), kProbeBytes).gcount());
  return start;
}

/// Nothing if it takes more bytes to tell.
std::optional<Contents> contents_by_format(std::string_view start) {
  const Result<const FfmpegModule*> ffmpeg = load_ffmpeg("");
  // A container may hold JPEGs too, and must not pass for a camera's stream.
  if (!ffmpeg) return file_format_name(start).empty() ? std::nullopt : std::optional(Contents{});
  const std::string name = (*ffmpeg)->probe_format(start);
  if (name.empty()) return {};
  return Contents{.jpegs = name == "mjpeg" || name == "mpjpeg", .demuxer = name};
}

bool holds_a_jpeg(std::string_view bytes) {
  const std::size_t start = bytes.find(kJpegStart);
  if (start == std::string_view::npos) return false;
  JpegScanner scanner;
  scanner.scan(bytes.substr(start));
  return scanner.plausible();
}

}  // namespace

/// From version 6.1, FFmpeg knows a playlist only by its name or its type.
std::string list_format(std::string_view start) {
  if (start.starts_with(kPlaylistStart)) return "hls";
  return start.starts_with("ffconcat ") ? "concat" : "";
}

bool is_unusual_jpeg(ByteInput& input) {
  constexpr std::size_t kMostMetadataBytes = 4 << 20;  // A CMYK profile alone may take a megabyte.
  JpegScanner scanner;
  for (std::size_t least = kJpegStart.size(); least <= kMostMetadataBytes;) {
    const Result<std::string_view> start = input.peek(least, least + kProbeBytes);
    if (!start || start->size() < least || !start->starts_with(kJpegStart)) break;
    const JpegScanner::Progress progress = scanner.scan(*start);
    if (progress == JpegScanner::Progress::damaged) break;
    if (!scanner.info().components.empty()) return !scanner.info().decodable;
    least = start->size() + 1;
  }
  return false;
}

Result<Contents> probe_contents(ByteInput& input, std::string_view content_type) {
  // A camera that is joined in the middle of a frame may send a whole frame's worth before a start.
  constexpr std::size_t kMostBytes = 1 << 20;
  const bool named_jpeg =
      content_type.starts_with("multipart/") || content_type.find("jpeg") != std::string_view::npos;
  for (std::size_t least = 1; least <= kMostBytes;) {
    const std::string_view start = TRY(input.peek(least, std::max(2 * least, kProbeBytes)));
    const std::optional<bool> jpegs = starts_as_jpegs(start);
    if (jpegs.value_or(false))
      return is_unusual_jpeg(input) ? Contents{.demuxer = "jpeg_pipe"} : Contents{.jpegs = true};
    if (start.starts_with(kY4mMagic)) return Contents{.y4m = true};
    if (const std::string list = list_format(start); !list.empty())
      return Contents{.demuxer = list};
    // FFmpeg is not loaded while the bytes may yet be the start of what we read ourselves.
    if (jpegs && !kY4mMagic.starts_with(start)) {
      if (const std::optional<Contents> contents = contents_by_format(start)) return *contents;
    }
    const bool ended = start.size() < least;
    if (holds_a_jpeg(start) || (named_jpeg && (ended || start.size() >= kProbeBytes)))
      return Contents{.jpegs = true};
    if (ended) break;
    least = start.size() + start.size() / 4 + 1;
  }
  return Contents{};
}

bool is_container_file(const std::string& path) {
  constexpr std::array kRawExtensions = {"", ".bin", ".raw", ".rgb", ".y4m", ".yuv"};
  const std::string extension = lower(std::filesystem::path(path).extension().string());
  const bool named_raw = std::ranges::count(kRawExtensions, extension) > 0 ||
                         find_pixel_format(extension.substr(1)) != nullptr;
  const std::string start = first_bytes_of(path);
  const bool well_known = !file_format_name(start).empty();
  if (named_raw && !well_known) return false;
  const Result<const FfmpegModule*> ffmpeg = load_ffmpeg("");
  return ffmpeg ? (*ffmpeg)->is_container(path, start) : well_known && !named_raw;
}

std::string_view well_known_format(const std::string& path) {
  return file_format_name(first_bytes_of(path));
}

}  // namespace mjpegd
