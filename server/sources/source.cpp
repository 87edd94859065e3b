#include "server/sources/source.h"

#include <algorithm>
#include <array>

namespace mjpegd {
namespace {

struct SourceKind {
  bool (*takes)(const Locator& location);
  OpenedSource (*open)(const SourceRequest& request);
  Result<> (*check)(const SourceRequest& request) = nullptr;
};

/// The first that takes a location opens it. The last takes all.
constexpr std::array kSourceKinds = {
    SourceKind{is_camera, open_camera},
    SourceKind{is_file, open_file, check_file},
    SourceKind{is_byte_url, open_byte_url, check_byte_url},
    SourceKind{[](const Locator&) { return true; }, open_url, check_url},
};

const SourceKind& kind_of(const Locator& location) {
  return *std::ranges::find_if(kSourceKinds,
                               [&](const SourceKind& kind) { return kind.takes(location); });
}

}  // namespace

OpenedSource open_source(const SourceRequest& request) {
  return kind_of(request.location).open(request);
}

Result<> check_source(const SourceRequest& request) {
  const SourceKind& kind = kind_of(request.location);
  return kind.check == nullptr ? Result<>() : kind.check(request);
}

}  // namespace mjpegd
