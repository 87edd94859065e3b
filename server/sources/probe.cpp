#include "server/sources/probe.h"

#include <fstream>

#include "proto/jpeg_reader.h"
#include "server/media/ffmpeg.h"
#include "server/sources/playlist.h"

namespace mjpegd {
namespace {

constexpr std::size_t kProbeBytes = 2048;

/// Null unless FFmpeg gives a format `least_score`.
const AVInputFormat* probe_format(std::string start, int least_score) {
  const auto size = static_cast<int>(start.size());
  start.resize(start.size() + AVPROBE_PADDING_SIZE);
  const AVProbeData probe{"", reinterpret_cast<std::uint8_t*>(start.data()), size};
  int score = 0;
  const AVInputFormat* found = av_probe_input_format3(&probe, 1, &score);
  return score >= least_score ? found : nullptr;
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
    const Result<std::string_view> start = input.peek(least, std::max(2 * least, kProbeBytes));
    if (!start) return start.error();
    if (starts_as_jpegs(*start).value_or(false))
      return is_unusual_jpeg(input) ? Contents{.demuxer = "jpeg_pipe"} : Contents{.jpegs = true};
    if (const std::string list = list_format(*start); !list.empty())
      return Contents{.demuxer = list};
    if (const AVInputFormat* format = probe_format(std::string(*start), AVPROBE_SCORE_RETRY + 1)) {
      const std::string_view name = format->name;
      return Contents{name == "mjpeg" || name == "mpjpeg", format->name};
    }
    const bool ended = start->size() < least;
    if (holds_a_jpeg(*start) || (named_jpeg && (ended || start->size() >= kProbeBytes)))
      return Contents{.jpegs = true};
    if (ended) break;
    least = start->size() + start->size() / 4 + 1;
  }
  return Contents{};
}

bool is_container_file(const std::string& path) {
  std::string start(kProbeBytes, 0);
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), kProbeBytes).gcount());
  const AVOutputFormat* named = av_guess_format(nullptr, path.c_str(), nullptr);
  return probe_format(start, AVPROBE_SCORE_EXTENSION) != nullptr && named != nullptr &&
         named->video_codec != AV_CODEC_ID_RAWVIDEO &&
         named->video_codec != AV_CODEC_ID_WRAPPED_AVFRAME;
}

}  // namespace mjpegd
