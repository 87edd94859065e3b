#pragma once

#include <array>
#include <optional>

#include "encoder/filters/motion.h"

namespace mjpegd::filters {

/// Tells a camera's shake from its pans, from the frames so far. One thread at a time may use it.
class Stabilizer {
 public:
  /// The shake is at most the longer side over this, and a quarter of its own side.
  static constexpr int kMostShakeDivisor = 16;

  explicit Stabilizer(Fft::Kernel fft) : fft_(fft) {}

  /// Gives the frame's offset from the camera's smooth path. It must get every frame, in order.
  Point track(const Frame& frame, WorkerPool& workers);

 private:
  /// An alpha-beta filter, which follows a steady pan with no lag.
  struct Path {
    double shake = 0;  ///< How far the picture is from the smooth path.
    double pan = 0;    ///< The speed of the smooth path, in pixels a frame.

    double lean = 0;  ///< Seconds for which the picture has been on one side of the path.

    int follow(double motion, double seconds, double limit);
  };

  Fft::Kernel fft_;
  Size size_;
  std::optional<MotionFinder> finder_;
  std::array<Path, 2> paths_;
};

}  // namespace mjpegd::filters
