#include "encoder/jpeg/scale_search.h"

#include <algorithm>

namespace mjpegd::jpeg {
namespace {

/// After this many trials any size that fits will do; if none has, the coarsest scale is next.
constexpr int kMaxTrials = 8;
constexpr std::int64_t kRootOfUnitEase = 1 << 10;
constexpr std::int64_t kUnitEase = kRootOfUnitEase * kRootOfUnitEase;

}  // namespace

bool ScaleSearch::step(std::int64_t bytes) {
  const Scale coarsest = scale_for_quality(1);
  const bool large = bytes > window_.most;
  if (large ? scale_ == coarsest : bytes >= window_.least || scale_ == window_.finest) return false;

  const std::int64_t aim = (window_.least + window_.most) / 2;
  const auto root = std::clamp<std::int64_t>(aim * kRootOfUnitEase / bytes, 1, kUnitEase);
  const Trial trial = {scale_, root * root};
  (large ? too_large_ : too_small_) = trial;

  if (++trials_ >= kMaxTrials) {
    if (too_small_) return false;
    scale_ = coarsest;
  } else if (too_large_ && too_small_) {
    if (too_small_->scale - too_large_->scale < 2) return false;
    scale_ = interpolate(*too_large_, *too_small_);
  } else {
    scale_ = extrapolate(trial);
  }
  return true;
}

/// Keeps a margin from both ends, so that the bracket always shrinks. The margin widens after a few
/// misses, which show that the curve is bent.
Scale ScaleSearch::interpolate(Trial fine, Trial coarse) const {
  const std::int64_t span = coarse.scale - fine.scale;
  const std::int64_t margin = divide_up<std::int64_t>(span, trials_ < 4 ? 16 : 3);
  const std::int64_t rise = std::max<std::int64_t>(coarse.ease - fine.ease, 1);
  const std::int64_t way = span * (kUnitEase - fine.ease) / rise;
  return fine.scale + static_cast<Scale>(std::clamp(way, margin, span - margin));
}

/// Each miss on the same side doubles the stride: a plain picture's size hardly depends on the
/// scale.
Scale ScaleSearch::extrapolate(Trial trial) const {
  constexpr std::int64_t kOrigin = -2 * kBlockSize;  // Even a scale of zero gives a finite size.
  const std::int64_t guess = kOrigin + (trial.scale - kOrigin) * kUnitEase / trial.ease;
  const std::int64_t least_stride = too_large_ ? 1 : -1;
  const std::int64_t stride = too_large_ ? std::max(guess - trial.scale, least_stride)
                                         : std::min(guess - trial.scale, least_stride);
  return static_cast<Scale>(std::clamp<std::int64_t>(trial.scale + stride * (1 << (trials_ - 1)),
                                                     window_.finest, scale_for_quality(1)));
}

}  // namespace mjpegd::jpeg
