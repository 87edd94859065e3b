#include "encoder/filters/stabilizer.h"

#include <algorithm>
#include <cmath>

namespace mjpegd::filters {
namespace {

/// How much of the shake the smooth path takes up in a second, and at most in a frame.
constexpr double kFollowing = 2.5;
constexpr double kMostAlpha = 0.2;

}  // namespace

int Stabilizer::Path::follow(double motion, double alpha, double limit) {
  const double error = shake + motion - pan;
  // Near the limit it is a pan after all, and the path catches up.
  const double strain = std::min(error * error / (limit * limit), 1.0);
  alpha += (0.5 - alpha) * strain * strain;
  pan += alpha * alpha / (2 - alpha) / 2 * error;
  shake = std::clamp((1 - alpha) * error, -limit, limit);
  return static_cast<int>(std::lround(shake));
}

void Stabilizer::track(Frame& frame, const Filters& filters, Backend& backend) {
  const Size size = {frame.format.width, frame.format.height};
  if (!filters.stabilize || frame.shake || size != size_) finder_.reset();
  if (!filters.stabilize || frame.shake) return;
  if (!finder_) finder_.emplace(size_ = size);

  const MotionFinder::Motion motion = finder_->next(frame, backend);
  if (!motion[0] && !motion[1]) paths_ = {};  // A cut.
  const Ratio rate = frame.format.rate;
  const double alpha = std::min(kFollowing * rate.denominator / rate.numerator, kMostAlpha);
  const auto shake = [&](int axis, int side) {
    const double limit =
        std::min(1.0 * std::max(size.width, size.height) / kMostShakeDivisor, side / 4.0);
    return paths_[axis].follow(motion[axis].value_or(0), alpha, limit);
  };
  frame.shake = {shake(0, size.width), shake(1, size.height)};
}

}  // namespace mjpegd::filters
