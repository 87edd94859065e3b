#include "server/sinks/sink.h"

#include <array>

#include "server/log/errors.h"
#include "server/modules/modules.h"

namespace mjpegd {

Result<const SinkKind*> find_sink_kind(const std::string& url) {
  constexpr std::array kSinkKinds = {&kRtpPush, &kRecorder, &kStills};
  std::string known;
  for (const SinkKind* kind : kSinkKinds) {
    if (kind->takes(url)) return kind;
    known += fmt::format("{}{}", known.empty() ? "" : ", or ", kind->urls);
  }
  return errors::bad_option(
      "can't write to {}: give {}{}", Locator(url).shown(), known,
      url.find('#') == std::string::npos ? "" : "; and after a #, key=value with a known key");
}

Result<> check_sink_module(const Locator& url) {
  const Result<const SinkKind*> kind = find_sink_kind(url.in_full());
  if (!kind || !(*kind)->needs_ffmpeg) return {};
  const Result<const FfmpegModule*> ffmpeg = load_ffmpeg(url.shown());
  return ffmpeg ? Result<>() : ffmpeg.error();
}

}  // namespace mjpegd
