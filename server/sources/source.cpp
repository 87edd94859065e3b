#include "server/sources/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "server/log/log.h"

namespace mjpegd {
namespace {

struct SourceKind {
  bool (*takes)(const std::string& location);
  OpenedSource (*open)(const SourceRequest& request);
};

/// The first that takes a location opens it. The last takes all.
constexpr std::array kSourceKinds = {
    SourceKind{is_camera, open_camera},
    SourceKind{is_file, open_file},
    SourceKind{is_byte_url, open_byte_url},
    SourceKind{[](const std::string&) { return true; }, open_url},
};

void warn_if_unverified(const SourceRequest& request) {
  constexpr std::array kTlsSchemes = {"https:", "tls:", "rtsps:", "rtmps:"};
  static std::once_flag warned;
  const std::string url = lower(request.location);
  if (!request.authorities.empty() || std::ranges::none_of(kTlsSchemes, [&](const char* scheme) {
        return url.starts_with(scheme);
      }))
    return;
  std::call_once(warned, [&] {
    log::warn(fmt::format("the certificate of {} is not verified: give --source-ca FILE or system",
                          redact(request.location)));
  });
}

}  // namespace

OpenedSource open_source(const SourceRequest& request) {
  warn_if_unverified(request);
  const auto takes = [&](const SourceKind& kind) { return kind.takes(request.location); };
  return std::ranges::find_if(kSourceKinds, takes)->open(request);
}

Result<TlsTrust> source_trust(const std::string& authorities) {
  if (authorities.empty()) return TlsTrust::anyone();
  return TlsTrust::load(authorities == "system" ? "" : authorities, "--source-ca");
}

}  // namespace mjpegd
