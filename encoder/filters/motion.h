#pragma once

#include <array>
#include <optional>
#include <vector>

#include "encoder/base/frame.h"
#include "encoder/base/worker_pool.h"
#include "encoder/filters/fft.h"

namespace mjpegd::filters {

/// Finds how far a picture has moved since the last, by correlating the sums of its columns and of
/// its rows, each taken in strips.
class MotionFinder {
 public:
  static constexpr int kStrips = 4;
  using Profiles = std::array<std::vector<std::uint32_t>, kStrips>;

  /// Pixels to the right and down. Nothing for a direction in which the two pictures don't match.
  using Motion = std::array<std::optional<double>, 2>;

  MotionFinder(Size size, Fft::Kernel fft);

  /// The frame has the size that was given.
  Motion next(const Frame& frame, WorkerPool& workers);

 private:
  struct Axis {
    explicit Axis(int pixels);

    Fft fft;
    Profiles now;
    Profiles last;
  };

  void sum_strip(const Frame& frame, int strip);

  Fft::Kernel fft_;
  std::array<Axis, 2> axes_;
};

}  // namespace mjpegd::filters
