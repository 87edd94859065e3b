#pragma once

#include <string>

#include "server/files/stop_flag.h"

namespace mjpegd {

struct Remuxed {
  std::size_t frames = 0;
  std::size_t largest_frame = 0;  ///< In bytes.
};

/// Copies the whole frames of a file that has one stream into a complete file of the same kind,
/// with a duration and an index. A cut at the end of `from` is no failure.
Result<Remuxed> remux(const std::string& from, const std::string& to, const StopFlag& stop);

}  // namespace mjpegd
