#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "engine/scene.h"

namespace mjpegd {

/// Whether a scene moves, as `idle_fps` sees it. It never reads the clock.
class MotionState {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  /// How long a change counts, in a stream with this time from frame to frame.
  static Seconds moving_for(Seconds period) { return std::max(Seconds(1), 2 * period); }

  /// Says whether the frame has moved. `scene` is null if the frame was not looked at. Only `part`
  /// of it counts. A picture of another size or format is a first frame, and no movement.
  bool frame_arrived(std::shared_ptr<const Scene> scene, const std::optional<Rectangle>& part,
                     Clock::time_point now, Seconds period) {
    const bool comparable = scene && since_change_ && scene->is_comparable_with(*since_change_);
    if (comparable && !scene->differs_from(*since_change_, part)) return false;
    if (comparable) moving_until_ = now + moving_for(period);
    since_change_ = std::move(scene);
    return comparable;
  }

  /// The next frame is a first one.
  void forget_scene() { since_change_.reset(); }

  /// Nothing if that is not being measured.
  [[nodiscard]] std::optional<bool> moving(Clock::time_point now) const {
    return since_change_ ? std::optional(now < moving_until_) : std::nullopt;
  }

 private:
  std::shared_ptr<const Scene> since_change_;
  std::chrono::time_point<Clock, Seconds> moving_until_;
};

}  // namespace mjpegd
