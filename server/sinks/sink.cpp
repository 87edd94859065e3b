#include "server/sinks/sink.h"

#include <fmt/core.h>

#include <array>

#include "encoder/base/locator.h"

namespace mjpegd {

Result<const SinkKind*> find_sink_kind(const std::string& url) {
  constexpr std::array kSinkKinds = {&kRtpPush, &kRecorder, &kStills};
  std::string known;
  for (const SinkKind* kind : kSinkKinds) {
    if (kind->takes(url)) return kind;
    known += fmt::format("{}{}", known.empty() ? "" : ", or ", kind->urls);
  }
  return Error{
      Error::Code::bad_option,
      fmt::format(
          "can't write to {}: give {}{}", Locator(url).shown(), known,
          url.find('#') == std::string::npos ? "" : "; and after a #, key=value with a known key")};
}

}  // namespace mjpegd
