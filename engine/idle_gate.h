#pragma once

#include <chrono>
#include <memory>

#include "engine/frame_gate.h"
#include "engine/keys/recipe.h"
#include "engine/prepared_frame.h"

namespace mjpegd {

/// `idle_fps`: holds back frames that show nothing new. Each is compared with the last that was
/// sent, so a slow drift adds up. Times may count from any origin.
class IdleGate {
 public:
  using Seconds = std::chrono::duration<double>;

  enum class Verdict : std::uint8_t {
    news,     ///< It or its metadata has changed, or nobody can say that it has not.
    refresh,  ///< Nothing has changed, but it is time for a frame.
    hold,
  };

  [[nodiscard]] Verdict judge(Seconds time, const PreparedFrame& frame,
                              const Recipe& recipe) const {
    // Containers round their times to a millisecond.
    constexpr std::chrono::milliseconds kRounding{1};
    const std::shared_ptr<const std::string>& meta = frame.frame->stamp.meta;
    const bool new_meta = meta && meta_ ? *meta != *meta_ : meta != meta_;
    if (!recipe.idle_fps || !frame.scene || !scene_ || new_meta ||
        frame.scene->differs_from(*scene_, recipe.reshaping.crop))
      return Verdict::news;
    return time - sent_at_ + kRounding >= period_of(*recipe.idle_fps) ? Verdict::refresh
                                                                      : Verdict::hold;
  }

  void sent(Seconds time, const PreparedFrame& frame) {
    sent_at_ = time;
    scene_ = frame.scene;
    meta_ = frame.frame->stamp.meta;
  }

 private:
  // Of the last frame that was sent.
  Seconds sent_at_{};
  std::shared_ptr<const Scene> scene_;
  std::shared_ptr<const std::string> meta_;
};

}  // namespace mjpegd
