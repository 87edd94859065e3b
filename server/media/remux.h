#pragma once

#include <string>

#include "server/files/stop_flag.h"

namespace mjpegd {

/// Copies the whole frames of a file that has one stream into a complete file of the same kind,
/// with a duration and an index. A cut at the end of `from` is no failure. Returns how many there
/// were.
Result<std::size_t> remux(const std::string& from, const std::string& to, const StopFlag& stop);

}  // namespace mjpegd
