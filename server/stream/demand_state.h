#pragma once

#include <chrono>

namespace mjpegd {

/// Whether a producer that has asked is told that its frames are wanted. It never reads the clock.
///
/// They are wanted until one has come, however briefly someone looked. So a producer that checks
/// seldom misses nothing, and one that has hung never seems to be in standby.
class DemandState {
 public:
  using Clock = std::chrono::steady_clock;

  /// They stay wanted for so long after the last reader, in case it comes back.
  static constexpr std::chrono::seconds kLinger{1};

  void frame_arrived() { answered_ = true; }

  /// Whether wanted() has changed.
  bool update(bool has_readers, Clock::time_point now) {
    if (has_readers || !answered_) last_needed_ = now;
    if (wanted_ == (now - last_needed_ < kLinger)) return false;
    wanted_ = !wanted_;
    answered_ = !wanted_;
    return true;
  }

  [[nodiscard]] bool wanted() const { return wanted_; }
  /// Whether frames are wanted, and none has come since they were asked for.
  [[nodiscard]] bool waking() const { return wanted_ && !answered_; }

 private:
  bool wanted_ = true;
  bool answered_ = false;
  Clock::time_point last_needed_;
};

}  // namespace mjpegd
