#pragma once

#include "encoder/base/arithmetic.h"

namespace mjpegd::jpeg {

/// Arai, Agui and Nakajima's eight-point inverse DCT in place, for 16-bit integers or vectors of
/// them. A factor over one is split into additions and a rounding multiplication by its fraction.
/// Sums may wrap, but in a real picture nothing that is multiplied does.
template <class T>
MJPEGD_SHARED void idct_pass(T* x) {
  constexpr int kRoot2 = 13573;      // sqrt(2) - 1, in 32768ths
  constexpr int kTwoCos2 = 27779;    // 2 cos(2 pi / 16) - 1
  constexpr int kDifference = 2700;  // 2 (cos(2 pi / 16) - cos(6 pi / 16)) - 1
  constexpr int kSum = 20091;        // 2 (cos(2 pi / 16) + cos(6 pi / 16)) - 2

  const T sum04 = x[0] + x[4], difference04 = x[0] - x[4];
  const T sum26 = x[2] + x[6], difference26 = x[2] - x[6];
  const T turned = difference26 + multiply_rounded(difference26, kRoot2) - sum26;
  const T even0 = sum04 + sum26, even3 = sum04 - sum26;
  const T even1 = difference04 + turned, even2 = difference04 - turned;

  const T sum53 = x[5] + x[3], difference53 = x[5] - x[3];
  const T sum17 = x[1] + x[7], difference17 = x[1] - x[7];
  const T across = sum17 - sum53;
  const T both = difference53 + difference17;
  const T shared = multiply_rounded(both, kTwoCos2);
  const T odd0 = sum17 + sum53;
  const T odd1 = shared + difference17 - difference53 - multiply_rounded(difference53, kSum) - odd0;
  const T odd2 = across + multiply_rounded(across, kRoot2) - odd1;
  const T odd3 = shared + difference53 - multiply_rounded(difference17, kDifference) - odd2;

  x[0] = even0 + odd0, x[7] = even0 - odd0;
  x[1] = even1 + odd1, x[6] = even1 - odd1;
  x[2] = even2 + odd2, x[5] = even2 - odd2;
  x[3] = even3 + odd3, x[4] = even3 - odd3;
}

/// The same, but the first 8 / `Shrink` outputs become the means of that many neighbours, and the
/// others repeat them. Most terms of such a mean cancel, which leaves a smaller transform.
template <int Shrink, class T>
MJPEGD_SHARED void shrinking_idct_pass(T* x) {
  const T dc = x[0], difference17 = x[1] - x[7], difference35 = x[3] - x[5];
  if constexpr (Shrink == 1) {
    idct_pass(x);
  } else if constexpr (Shrink == 2) {
    constexpr int kCos2 = 30274;  // cos(2 pi / 16), in 32768ths
    constexpr int kCos4 = 23170;
    constexpr int kCos6 = 12540;
    const T even = multiply_rounded(x[2] - x[6], kCos4);
    const T outer = multiply_rounded(difference17, kCos2) + multiply_rounded(difference35, kCos6);
    const T inner = multiply_rounded(difference17, kCos6) - multiply_rounded(difference35, kCos2);
    x[0] = dc + even + outer, x[3] = dc + even - outer;
    x[1] = dc - even + inner, x[2] = dc - even - inner;
  } else {
    constexpr int kLow = 21407;  // 1 / (4 sin(2 pi / 16))
    constexpr int kHigh = 8867;  // 1 / (4 sin(6 pi / 16))
    const T odd = multiply_rounded(difference17, kLow) - multiply_rounded(difference35, kHigh);
    x[0] = dc + odd, x[1] = dc - odd;
  }
  // A transposition of rows that repeat takes fewer shuffles.
  MJPEGD_UNROLL
  for (int i = 8 / Shrink; i < 8; ++i) x[i] = x[i - 8 / Shrink];
}

}  // namespace mjpegd::jpeg
