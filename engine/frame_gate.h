#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

#include "encoder/base/frame.h"
#include "engine/keys/input_format.h"

namespace mjpegd {

inline std::chrono::duration<double> period_of(Ratio rate) {
  return std::chrono::duration<double>(1.0 * rate.denominator / rate.numerator);
}

/// To a hundredth of a frame a second.
inline Ratio rate_of(std::chrono::duration<double> period) {
  return reduce({static_cast<int>(std::clamp(std::round(100 / period.count()), 1.0, 1e6)), 100});
}

/// The time from frame to frame: as measured, or else by the rate.
inline std::chrono::duration<double> period_of(const FrameStamp& stamp, const FrameFormat& format) {
  return stamp.period.value_or(period_of(format.rate));
}

/// Lets frames through at no more than a rate. It keeps to a schedule, so jitter costs no frames.
class FrameGate {
 public:
  /// With no `ceiling`, all pass. `time` may count from any origin.
  bool admits(std::chrono::duration<double> time, const std::optional<Ratio>& ceiling) {
    if (!ceiling) return true;
    const auto period = period_of(*ceiling);
    if (due_ && time < *due_ - period / 16 && time > *due_ - 2 * period) return false;
    const bool on_schedule = due_ && std::chrono::abs(time - *due_) < period;
    due_ = (on_schedule ? *due_ : time) + period;
    return true;
  }

 private:
  std::optional<std::chrono::duration<double>> due_;
};

}  // namespace mjpegd
