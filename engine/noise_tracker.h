#pragma once

#include <array>
#include <optional>

#include "encoder/filters/motion.h"
#include "encoder/filters/temporal_noise.h"

namespace mjpegd {

/// The middle of the last three readings, so that a cut or a flash does not count. It begins at 0.
class SteadyNoise {
 public:
  filters::Noise add(const filters::Noise& reading);

 private:
  std::array<filters::Noise, 3> recent_{};
};

/// Follows the noise of one producer's frames, which are of one format, and whether its camera
/// moves.
class NoiseTracker {
 public:
  struct Finding {
    filters::Noise noise{};  ///< It is 0 for a channel that is clean.
    bool still = false;      ///< The frame can be compared with the one before.
  };

  Finding track(const Frame& frame, WorkerPool& workers);

 private:
  /// Whether a search finds that the picture has moved since the frame before.
  bool finds_movement(const Frame& frame, WorkerPool& workers);

  filters::TemporalNoiseMeter meter_{/*judges=*/true};
  SteadyNoise steady_;
  std::optional<filters::Noise> while_still_;
  filters::Noise last_found_{};
  std::optional<filters::MotionFinder> finder_;
  bool still_ = false;
  int searches_left_ = 0;
  Point last_shake_;
};

}  // namespace mjpegd
