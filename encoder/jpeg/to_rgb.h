#pragma once

// The arithmetic that takes planes to RGB, for integers or for vectors of 16-bit ones.

#include <array>

#include "encoder/base/arithmetic.h"

namespace mjpegd::jpeg {

/// Gives red, green and blue by JFIF's weights. They have yet to be clipped.
template <class T>
MJPEGD_SHARED std::array<T, 3> rgb_of(T y, T cb, T cr) {
  // These are in 32768ths, and those of red and blue are halved to fit.
  constexpr int kRed = 22970, kBlue = 29032, kGreenOfCb = -11277, kGreenOfCr = -23401;
  const T blue = cb + cb - T(256);
  const T red = cr + cr - T(256);
  const T green = multiply_rounded(blue << 5, kGreenOfCb) + multiply_rounded(red << 5, kGreenOfCr);
  return {y + multiply_rounded(red, kRed), y + multiply_rounded(green, 32768 / 64),
          y + multiply_rounded(blue, kBlue)};
}

/// Gives a sample three parts of what is nearer, and one of what is farther.
template <class T>
MJPEGD_SHARED T weigh(T near, T far) {
  return near + near + near + far;
}

/// What libjpeg adds to the left and to the right one of two new samples before it divides by 16.
/// It alternates, so that rounding has no bias.
constexpr std::array<int, 2> doubling_biases(bool one_row) {
  return one_row ? std::array{4, 8} : std::array{8, 7};
}

}  // namespace mjpegd::jpeg
