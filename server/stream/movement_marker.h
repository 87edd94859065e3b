#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "engine/scene.h"

namespace mjpegd {

/// Writes in the stamps of a stream's frames whether they are of a screen, and when the picture
/// last moved, for viewers with `adapt`. It takes the frames in order, and never reads the clock.
class MovementMarker {
 public:
  /// A screen stays one for so long after it last looked it, as while a photograph scrolls by.
  static constexpr std::chrono::seconds kStaysScreen{3};
  /// A screen moves when more than this share of it changes from one frame to the next. Typing, a
  /// pointer and a blinking cursor never stop, and must not keep the picture reduced.
  static constexpr double kScreenMovement = 0.005;

  /// `scene` is null if the frame was not looked at. Only `part` of it counts.
  void mark(FrameStamp& stamp, const std::shared_ptr<const Scene>& scene,
            const std::optional<Rectangle>& part) {
    if (!scene) return earlier_.reset();
    if (scene->looks_like_screen) screen_until_ = stamp.arrival + kStaysScreen;
    stamp.screen = stamp.arrival < screen_until_;
    const bool moved =
        !earlier_ || (stamp.screen ? scene->share_changed(*earlier_, part) > kScreenMovement
                                   : scene->differs_from(*earlier_, part));
    if (moved) last_movement_ = stamp.arrival;
    // A camera's slow change adds up until it counts.
    if (moved || stamp.screen) earlier_ = scene;
    stamp.last_movement = last_movement_;
  }

 private:
  std::shared_ptr<const Scene> earlier_;
  std::chrono::system_clock::time_point screen_until_;
  std::chrono::system_clock::time_point last_movement_;
};

}  // namespace mjpegd
