#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "engine/period.h"
#include "engine/prepared_frame.h"

namespace mjpegd {

/// Leaves frames out for `idle_fps` and `fps`. Each frame is compared with the last that went
/// through, so a slow drift adds up. Times may count from any origin.
class FrameGate {
 public:
  using Seconds = std::chrono::duration<double>;

  enum class Verdict : std::uint8_t {
    news,      ///< It or its metadata has changed, or nobody can say that it has not.
    refresh,   ///< Nothing has changed, but it is time for a frame.
    idle,      ///< It is left out, since nothing has changed.
    too_soon,  ///< It is left out for `fps`.
  };

  /// A live stream sends a change as soon as it may. A file `keeps_grid`, and so has only frames
  /// that `fps` alone would have kept.
  explicit FrameGate(bool keeps_grid = false) : keeps_grid_(keeps_grid) {}

  static bool admits(Verdict verdict) { return verdict <= Verdict::refresh; }

  Verdict judge(Seconds time, const PreparedFrame& frame, const Recipe& recipe) {
    // Containers round their times to a millisecond.
    constexpr std::chrono::milliseconds kRounding{1};
    const std::shared_ptr<const std::string>& meta = frame.frame->stamp.meta;
    const bool new_meta = meta && meta_ ? *meta != *meta_ : meta != meta_;
    const bool idle = recipe.idle_fps && frame.scene && scene_ && !new_meta &&
                      !frame.scene->differs_from(*scene_, recipe.reshaping.crop);
    const bool held = idle && time - admitted_at_ + kRounding < period_of(*recipe.idle_fps);
    if (held && !keeps_grid_) return Verdict::idle;
    if (recipe.fps && !is_due(time, period_of(*recipe.fps))) return Verdict::too_soon;
    if (held) return Verdict::idle;
    admitted_at_ = time;
    scene_ = frame.scene;
    meta_ = meta;
    return idle ? Verdict::refresh : Verdict::news;
  }

  /// The next frame counts as news, since the last one has not reached the readers.
  void forget_scene() { scene_.reset(); }

 private:
  /// It keeps to a schedule, so jitter costs no frames.
  bool is_due(Seconds time, Seconds period) {
    if (due_ && time < *due_ - period / 16 && time > *due_ - 2 * period) return false;
    const bool on_schedule = due_ && std::chrono::abs(time - *due_) < period;
    due_ = (on_schedule ? *due_ : time) + period;
    return true;
  }

  bool keeps_grid_;
  std::optional<Seconds> due_;
  // These are of the last frame that went through.
  Seconds admitted_at_{};
  std::shared_ptr<const Scene> scene_;
  std::shared_ptr<const std::string> meta_;
};

}  // namespace mjpegd
