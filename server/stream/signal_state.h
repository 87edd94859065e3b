#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace mjpegd {

/// Whether there is a picture to show, and when viewers get the "no signal" card in its place. It
/// is told what happens and when, and never reads the clock.
class SignalState {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  enum class State : std::uint8_t {
    waiting,  ///< No frame has come.
    live,
    lost,     ///< Frames have stopped coming.
    failing,  ///< They can't be encoded, or fetched from their node.
  };

  /// The signal is lost so long after the last frame of a producer that has stopped.
  static constexpr std::chrono::seconds kLostAfterStopping{1};
  /// If the producer is only silent: after this, or three frame periods if those are longer.
  static constexpr std::chrono::seconds kLostAfterSilence{5};
  /// A little under a second, so that a card goes out on every other tick. A failure must last as
  /// long before the first card.
  static constexpr std::chrono::milliseconds kCardInterval{900};

  /// `period` is the nominal time from one frame to the next.
  void frame_arrived(Clock::time_point now, Seconds period);
  /// It has left, or has reported a fault.
  void producer_stopped() { producing_ = resting_ = false; }
  /// While its frames are not wanted, its silence does not count.
  void producer_rests() { resting_ = producing_; }
  void producer_woken(Clock::time_point now);

  void failed(Clock::time_point now) { failing_since_ = failing_since_.value_or(now); }
  void clear_failure() { failing_since_.reset(); }

  void card_requested(Clock::time_point now) { next_card_ = now + kCardInterval; }
  void card_shown() { card_shown_ = true; }

  [[nodiscard]] State at(Clock::time_point now) const;
  [[nodiscard]] bool needs_card(Clock::time_point now) const;
  [[nodiscard]] bool card_is_due(Clock::time_point now) const;

  [[nodiscard]] bool producing() const { return producing_; }
  /// It may be so while the signal is lost too.
  [[nodiscard]] bool failing() const { return failing_since_.has_value(); }
  [[nodiscard]] bool card_shown_since_last_frame() const { return card_shown_; }
  [[nodiscard]] std::optional<Clock::time_point> last_frame() const { return last_frame_; }

 private:
  std::optional<Clock::time_point> last_frame_;
  Clock::time_point silent_since_;
  Seconds period_{};
  bool resting_ = false;
  bool producing_ = false;
  std::optional<Clock::time_point> failing_since_;
  Clock::time_point next_card_ = Clock::time_point::min();
  bool card_shown_ = false;
};

}  // namespace mjpegd
