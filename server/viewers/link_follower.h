#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>

#include "server/stream/ladder.h"

namespace mjpegd {

/// Finds the rung on which a viewer's link carries all the frames. It never reads the clock.
///
/// A link shows its capacity only while it is full. So the viewer steps down at once to what was
/// measured then, and can find out about a better link only by trying, which it does seldom.
class LinkFollower {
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
    bool screen = false;           ///< Its only rung below the top is Ladder::kLegible.
    bool may_step_down = true;
  };

  LinkFollower(Ladder ladder, Seconds round_trip) : ladder_(ladder), round_trip_(round_trip) {}

  /// If this changes the rung, the frame is not to be sent.
  void observe(const Sample& sample);
  /// It must be told of all that is written, whether or not that was observed.
  void sent(Seconds now, std::size_t bytes);

  /// Goes to the best rung for a link of that capacity. Both are in bytes a second, and `wanted` is
  /// what the present rung takes.
  void fit(double capacity, double wanted);
  void return_to_top();

  [[nodiscard]] int rung() const { return rung_; }
  /// Whether the link was behind at the last sample.
  [[nodiscard]] bool behind() const { return behind_; }
  /// In bytes a second, as of the last step down.
  [[nodiscard]] double capacity() const { return capacity_; }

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
  void after_measuring(const Period& period, const Sample& sample, double arrived);
  void after_calm(const Period& period, Seconds now);
  void step_down(int rung, double capacity);
  void move_to(int rung);
  [[nodiscard]] double rate_on(int rung, double rate_here) const;

  Ladder ladder_;
  Seconds round_trip_;
  int rung_ = 0;
  int samples_ = 0;  ///< It counts only the first few.
  Period last_;      ///< Starts at the last sample.
  bool behind_ = false;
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
