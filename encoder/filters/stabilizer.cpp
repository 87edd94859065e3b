#include "encoder/filters/stabilizer.h"

#include <algorithm>
#include <cmath>

namespace mjpegd::filters {
namespace {

/// How much of the shake the smooth path takes up in a second, and at most in a frame.
constexpr double kFollowing = 2.5;
constexpr double kMostAlpha = 0.2;
/// A picture that stays on one side of the path for so many seconds is panning and not shaking.
/// The path then catches up with it within the same time again.
constexpr double kLongestLean = 0.5;

}  // namespace

int Stabilizer::Path::follow(double motion, double seconds, double limit) {
  const double error = shake + motion - pan;
  lean = error * shake > 0 ? lean + seconds : 0;
  // A shake that comes near the limit is a pan too, so the path follows it faster.
  const double strain =
      std::min(std::max(error * error / (limit * limit), lean / kLongestLean - 1), 1.0);
  double alpha = std::min(kFollowing * seconds, kMostAlpha);
  alpha += (0.5 - alpha) * strain * strain;
  pan += alpha * alpha / (2 - alpha) * error;
  if (motion == 0) pan *= 1 - 2 * std::min(alpha, kMostAlpha);
  shake = std::clamp((1 - alpha) * error, -limit, limit);
  return static_cast<int>(std::lround(shake));
}

Point Stabilizer::track(const Frame& frame, WorkerPool& workers) {
  const Size size = {frame.format.width, frame.format.height};
  if (!finder_ || size != size_) finder_.emplace(size, fft_);
  size_ = size;

  const MotionFinder::Motion motion = finder_->next(frame, workers);
  if (!motion[0] && !motion[1]) paths_ = {};  // The scene has changed.
  const Ratio rate = frame.format.rate;
  const double seconds = std::min(1.0 * rate.denominator / rate.numerator, 0.1);
  const auto shake = [&](int axis, int side) {
    const double limit =
        std::min(1.0 * std::max(size.width, size.height) / kMostShakeDivisor, side / 4.0);
    return paths_[axis].follow(motion[axis].value_or(0), seconds, limit);
  };
  return {shake(0, size.width), shake(1, size.height)};
}

}  // namespace mjpegd::filters
