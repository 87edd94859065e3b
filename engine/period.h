#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

#include "encoder/base/frame.h"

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

}  // namespace mjpegd
