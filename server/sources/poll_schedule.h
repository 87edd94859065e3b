#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "server/sources/source.h"

namespace mjpegd {

/// When a camera that gives stills is asked, and asked again after a poll that gave no picture. It
/// never reads the clock.
class PollSchedule {
 public:
  using Clock = std::chrono::steady_clock;

  /// A camera is down once its polls have failed for this long.
  static constexpr std::chrono::seconds kDownAfter{5};

  PollSchedule(Clock::duration period, Clock::time_point now) : period_(period), asked_at_(now) {}

  [[nodiscard]] Clock::time_point due() const { return due_; }

  /// A poll that hangs is given up early enough to try another before viewers lose the signal. That
  /// other has all the usual time, in case the camera has become slow.
  [[nodiscard]] std::chrono::seconds patience() const {
    constexpr std::chrono::seconds kLeastPatience{2};
    if (failing_since_) return kSourcePatience;
    return std::clamp(std::chrono::ceil<std::chrono::seconds>(4 * took_), kLeastPatience,
                      kSourcePatience);
  }

  void asked(Clock::time_point now) {
    asked_at_ = now;
    // The rate is kept though a poll is a little late, but lost time is not made up for.
    due_ = std::max(due_, now - period_ / 2) + period_;
  }

  void answered(Clock::time_point now) {
    took_ = now - asked_at_;
    failing_since_.reset();
    pause_ = {};
  }

  /// False if the camera is down. The first retry is due at once, and later ones ever less soon.
  bool failed(Clock::time_point now) {
    constexpr std::chrono::milliseconds kLeastPause{20};
    constexpr std::chrono::milliseconds kMostPause{500};
    failing_since_ = failing_since_.value_or(asked_at_);
    due_ = now + pause_;
    pause_ = std::clamp(2 * pause_, kLeastPause, kMostPause);
    return now - *failing_since_ < kDownAfter;
  }

 private:
  const Clock::duration period_;
  Clock::time_point asked_at_;
  Clock::time_point due_ = asked_at_;
  Clock::duration took_{};  ///< From the last poll that gave a picture, to that picture.
  std::optional<Clock::time_point> failing_since_;
  std::chrono::milliseconds pause_{};
};

}  // namespace mjpegd
