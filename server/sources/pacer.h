#pragma once

#include <chrono>
#include <optional>

#include "engine/timeline.h"
#include "server/sources/source.h"

namespace mjpegd {

/// Returns early, within 50 ms, once `stop` is set.
void sleep_until(std::chrono::steady_clock::time_point time, const StopFlag& stop);

/// Plays a recording in real time.
class Pacer {
 public:
  /// Sleeps until the frame is due.
  void wait_for(const Frame& frame, const StopFlag& stop);

 private:
  Timeline timeline_;
  std::optional<std::chrono::steady_clock::time_point> origin_;
};

}  // namespace mjpegd
