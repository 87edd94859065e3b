#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>

#include "engine/scene.h"

namespace mjpegd {

/// Whether a stream's scene moves, for its status. It never reads the clock.
class MotionState {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  /// A change counts for so long, or for two frame periods if those are longer.
  static constexpr Seconds kMovingFor{1};

  /// `scene` is null if the frame was not looked at. Only `part` of it counts.
  void frame_arrived(std::shared_ptr<const Scene> scene, const std::optional<Rectangle>& part,
                     Clock::time_point now, Seconds period) {
    if (scene && since_change_) {
      if (!scene->differs_from(*since_change_, part)) return;
      moving_until_ = now + std::max(kMovingFor, 2 * period);
    }
    since_change_ = std::move(scene);
  }

  /// Nothing if that is not being measured.
  [[nodiscard]] std::optional<bool> moving(Clock::time_point now) const {
    return since_change_ ? std::optional(now < moving_until_) : std::nullopt;
  }

 private:
  std::shared_ptr<const Scene> since_change_;
  std::chrono::time_point<Clock, Seconds> moving_until_;
};

}  // namespace mjpegd
