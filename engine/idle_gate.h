#pragma once

#include <chrono>
#include <memory>

#include "engine/frame_gate.h"
#include "engine/scene.h"
#include "proto/options.h"

namespace mjpegd {

/// `idle_fps`: holds back frames that show nothing new. Each is compared with the last that was
/// sent, so a slow drift adds up. Times may count from any origin.
class IdleGate {
 public:
  using Seconds = std::chrono::duration<double>;

  enum class Verdict : std::uint8_t {
    news,     ///< It has changed, or nobody can say that it has not.
    refresh,  ///< Nothing has changed, but it is time for a frame.
    hold,
  };

  /// `scene` may be null.
  [[nodiscard]] Verdict judge(Seconds time, const Scene* scene, const Recipe& recipe) const {
    // Containers round their times to a millisecond.
    constexpr std::chrono::milliseconds kRounding{1};
    if (!recipe.idle_fps || scene == nullptr || !sent_ ||
        scene->differs_from(*sent_, recipe.reshaping.crop))
      return Verdict::news;
    return time - sent_at_ + kRounding >= period_of(*recipe.idle_fps) ? Verdict::refresh
                                                                      : Verdict::hold;
  }

  void sent(Seconds time, std::shared_ptr<const Scene> scene) {
    sent_at_ = time;
    sent_ = std::move(scene);
  }

 private:
  std::shared_ptr<const Scene> sent_;
  Seconds sent_at_{};
};

}  // namespace mjpegd
