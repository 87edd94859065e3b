#pragma once

#include <cstdint>
#include <string>

#include "proto/text.h"

namespace mjpegd {

struct OutputStatus {
  std::string stream;
  std::string url;  ///< Without its secrets.
  Fields keys;      ///< Its own.
  std::uint64_t frames_written = 0;
  std::uint64_t frames_dropped = 0;
  std::string error;  ///< Why the last frame was not written.

  /// Whether the last frame was written. Before the first, it is not.
  [[nodiscard]] bool up() const { return frames_written > 0 && error.empty(); }
};

}  // namespace mjpegd
