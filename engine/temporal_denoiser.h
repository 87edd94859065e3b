#pragma once

#include <memory>

#include "encoder/settings.h"
#include "encoder/steps/step.h"
#include "engine/frame_allocator.h"
#include "engine/noise_tracker.h"

namespace mjpegd {

/// `denoiser=temporal`: filters each frame as `bilateral` does, and then averages it with those
/// before wherever nothing moves. It takes one producer's frames, in order, on a worker.
class TemporalDenoiser {
 public:
  /// The limits and the workers must outlive it.
  TemporalDenoiser(const FrameLimits& limits, WorkerPool& workers, TileKernel kernel)
      : limits_(limits), workers_(workers), kernel_(kernel), frames_(limits) {}

  /// It also undoes the frame's shake. It gives the same frame back if there is nothing to do.
  Result<std::shared_ptr<const Frame>> filter(const std::shared_ptr<const Frame>& frame,
                                              const Filters& filters);

 private:
  /// What a run of frames from a still camera has left.
  struct Average {
    filters::TemporalNoiseMeter meter{/*judges=*/false};
    SteadyNoise noise;
  };

  Result<> reserve(const Frame& frame);

  const FrameLimits& limits_;
  WorkerPool& workers_;
  const TileKernel kernel_;
  FrameAllocator frames_;
  FrameFormat format_;
  NoiseTracker tracker_;
  Average average_;
  std::array<bool, 3> filtered_channels_{};
  std::unique_ptr<Buffer> workspace_;  ///< The average, and after it what the spatial filter needs.
};

}  // namespace mjpegd
