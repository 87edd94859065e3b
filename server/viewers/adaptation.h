#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>

#include "server/stream/ladder.h"

namespace mjpegd {

/// Chooses the rung of one viewer with `adapt`, from how its link takes the frames. It never reads
/// the clock.
///
/// A link shows its capacity only while it is full. So the viewer steps down at once to what was
/// measured then, and can find out about a better link only by trying, which it does seldom.
class Adaptation {
 public:
  using Seconds = std::chrono::duration<double>;

  /// The link is measured for this long once it has fallen behind.
  static constexpr Seconds kMeasuring{0.5};
  /// A link is behind if a frame was missed, or if bytes take this much longer than its round trip.
  static constexpr Seconds kMostDelay{0.2};
  /// A link must keep up for this long before a step up for which it is known to have room.
  static constexpr Seconds kCalm{4};
  /// It must keep up for kFirstTry before a step beyond that. Each such try that fails doubles the
  /// wait, up to kRarestTry.
  static constexpr Seconds kFirstTry{15};
  static constexpr Seconds kRarestTry{60};

  /// How things stand when a frame is ready to be sent.
  struct Sample {
    Seconds time{};    ///< From any origin.
    Seconds period{};  ///< From frame to frame, while the scene is not idle.
    std::size_t frame_bytes = 0;
    std::uint64_t missed = 0;      ///< Frames left out since the last, while the link was full.
    std::size_t queued_bytes = 0;  ///< Written, and not yet known to have arrived.
  };

  Adaptation(Ladder ladder, Seconds round_trip) : ladder_(ladder), round_trip_(round_trip) {}

  /// If this changes the rung, the frame counts as not sent.
  void observe(const Sample& sample);

  [[nodiscard]] int rung() const { return rung_; }

 private:
  /// A stretch of time, from the state at its start.
  struct Period {
    Seconds start{};
    double arrived = 0;  ///< The total at the start.
    double wanted = 0;   ///< The bytes of all frames since, missed or not.
  };

  struct Written {
    Seconds time;
    double total;
  };

  [[nodiscard]] Seconds delay(Seconds now, double arrived);
  int after_measuring(const Period& period, Seconds now, double arrived);
  int after_calm(const Period& period, Seconds now);
  [[nodiscard]] double rate_on(int rung, double rate_here) const;

  Ladder ladder_;
  Seconds round_trip_;
  int rung_ = 0;
  Seconds last_time_{};
  double written_ = 0;
  std::deque<Written> on_their_way_;
  std::optional<Period> measuring_;
  std::optional<Period> calm_;
  int strikes_ = 0;  ///< Measurements since the link last kept up for a second.

  // What the last step down showed.
  double capacity_ = 0;  ///< Bytes a second.
  int too_high_ = 0;     ///< The rung that it left.
  bool trying_ = false;  ///< It has since gone beyond what that showed.
  Seconds next_try_ = kFirstTry;
};

}  // namespace mjpegd
