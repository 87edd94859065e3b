#include "server/sources/source.h"

#include <algorithm>
#include <array>

namespace mjpegd {
namespace {

struct SourceKind {
  bool (*takes)(const Locator& location);
  OpenedSource (*open)(const SourceRequest& request);
};

/// The first that takes a location opens it. The last takes all.
constexpr std::array kSourceKinds = {
    SourceKind{is_camera, open_camera},
    SourceKind{is_file, open_file},
    SourceKind{is_byte_url, open_byte_url},
    SourceKind{[](const Locator&) { return true; }, open_url},
};

}  // namespace

OpenedSource open_source(const SourceRequest& request) {
  const auto takes = [&](const SourceKind& kind) { return kind.takes(request.location); };
  return std::ranges::find_if(kSourceKinds, takes)->open(request);
}

}  // namespace mjpegd
