#pragma once

#include <atomic>
#include <chrono>
#include <optional>

namespace mjpegd {

/// Whether a stream's frames have stopped coming. It is told what happens and when, and never reads
/// the clock. One thread at a time changes it, and any thread may ask lost().
class SignalState {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  /// The signal is lost so long after the last frame of a producer that has stopped.
  static constexpr std::chrono::seconds kLostAfterStopping{1};
  /// If the producer is only silent, it takes this long, or three frame periods if that is longer.
  static constexpr std::chrono::seconds kLostAfterSilence{5};

  /// `period` is the nominal time from one frame to the next.
  void frame_arrived(Clock::time_point now, Seconds period);
  /// It has left, or has reported a fault.
  void producer_stopped();
  /// In standby, a producer's silence does not count.
  void set_standby(bool standby, Clock::time_point now);
  /// It is as if no frame had ever come.
  void forget_frames();

  /// A stream that has had no frame has no signal to lose.
  [[nodiscard]] bool lost(Clock::time_point now) const { return now >= lost_at_.load(); }
  [[nodiscard]] bool live(Clock::time_point now) const { return producing_ && !lost(now); }
  [[nodiscard]] bool producing() const { return producing_; }
  [[nodiscard]] std::optional<Clock::time_point> last_frame() const { return last_frame_; }

 private:
  void update();

  std::optional<Clock::time_point> last_frame_;
  Clock::time_point silent_since_;
  Seconds patience_{};
  bool producing_ = false;
  bool standby_ = false;
  std::atomic<Clock::time_point> lost_at_ = Clock::time_point::max();
};

}  // namespace mjpegd
