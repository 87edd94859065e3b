#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <optional>

#include "encoder/base/frame.h"

namespace mjpegd {

/// Between two frames that are played.
inline constexpr std::chrono::microseconds kLongestPause = std::chrono::seconds(10);

/// When each frame of a recording is due, counted from the first. It follows the producer's
/// timestamps while they rise, and the nominal rate where there are none or they start over.
class Timeline {
 public:
  std::chrono::microseconds place(const FrameStamp& stamp, Ratio rate) {
    if (stamp.pts && last_pts_ && *stamp.pts > *last_pts_) {
      now_ += static_cast<double>(*stamp.pts) - static_cast<double>(*last_pts_);
    } else if (started_) {
      now_ += 1e6 * rate.denominator / rate.numerator;
    }
    now_ = std::fmin(now_, kEndOfTime);
    started_ = true;
    last_pts_ = stamp.pts;
    return std::chrono::microseconds(std::llround(now_));
  }

 private:
  static constexpr double kEndOfTime = 1e15;  ///< Thirty years, which every clock can still add.

  bool started_ = false;
  std::optional<std::int64_t> last_pts_;
  double now_ = 0;  ///< With its fraction, so that a rate such as 30 does not drift.
};

}  // namespace mjpegd
