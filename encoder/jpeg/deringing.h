#pragma once

#include <algorithm>

#include "encoder/base/arithmetic.h"
#include "encoder/jpeg/block.h"
#include "encoder/jpeg/source.h"

/// Deringing makes pure white whiter than white, and pure black blacker than black. The decoder
/// clamps that away, and with it the ripples that quantizing leaves around text.
namespace mjpegd::jpeg {

/// How far white may rise in a block with this mean, for integers or vectors of them. To find how
/// far black may fall, pass kMaxSample less the mean.
///
/// The first limit keeps the mean within range. The second is zero up to a mean of mid-grey, where
/// the DCT has no bit to spare.
template <class T>
MJPEGD_SHARED T overshoot(T mean, T most) {
  using std::max;
  using std::min;
  return max(min(min(T(kMaxSample) - mean, mean + mean - T(kMaxSample)), most), T(0));
}

/// Changes the samples of one block, by no more than `most`. Ripples show less on black,
/// so that gets half as much.
class Deringer {
 public:
  MJPEGD_SHARED Deringer(int sum_of_samples, int most) {
    const int mean = sum_of_samples / kBlockSize;
    const int rise = overshoot(mean, most);
    extreme_ = rise > 0 ? kMaxSample : 0;
    change_ = rise - overshoot(kMaxSample - mean, most >> 1);
  }

  MJPEGD_SHARED int operator()(int sample) const {
    return sample == extreme_ ? sample + change_ : sample;
  }

 private:
  int extreme_;
  int change_;
};

}  // namespace mjpegd::jpeg
