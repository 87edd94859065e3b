#pragma once

#include "encoder/base/arithmetic.h"

namespace mjpegd::jpeg {

/// An eight-point DCT in place, on `x[0]`, `x[Step]` and so on, for integers or vectors of them.
///
/// Each rotation is divided by its cosine, which leaves 26 additions and 8 multiplications by
/// constants below one. The quantizer puts the cosines back. No output is more than eight times the
/// input, so two passes over 10-bit samples stay within 16 bits with no rescaling between them.
template <int Step = 1, class T>
MJPEGD_SHARED void dct_pass(T* x) {
  constexpr int kTan1 = 6518;   // tan(pi / 16), in 32768ths
  constexpr int kTan2 = 13573;  // tan(2 pi / 16)
  constexpr int kTan3 = 21895;  // tan(3 pi / 16)
  constexpr int kCos4 = 23170;  // cos(4 pi / 16)

  const T sum0 = x[0 * Step] + x[7 * Step], difference0 = x[0 * Step] - x[7 * Step];
  const T sum1 = x[1 * Step] + x[6 * Step], difference1 = x[1 * Step] - x[6 * Step];
  const T sum2 = x[2 * Step] + x[5 * Step], difference2 = x[2 * Step] - x[5 * Step];
  const T sum3 = x[3 * Step] + x[4 * Step], difference3 = x[3 * Step] - x[4 * Step];

  const T outer = sum0 + sum3, outer_difference = sum0 - sum3;
  const T inner = sum1 + sum2, inner_difference = sum1 - sum2;
  x[0 * Step] = outer + inner;
  x[4 * Step] = outer - inner;
  x[2 * Step] = outer_difference + multiply_rounded(inner_difference, kTan2);
  x[6 * Step] = multiply_rounded(outer_difference, kTan2) - inner_difference;

  const T plus = multiply_rounded(difference1 + difference2, kCos4);
  const T minus = multiply_rounded(difference1 - difference2, kCos4);
  const T a = difference0 + plus, b = difference3 + minus;
  const T c = difference0 - plus, d = difference3 - minus;
  x[1 * Step] = a + multiply_rounded(b, kTan1);
  x[7 * Step] = multiply_rounded(a, kTan1) - b;
  x[3 * Step] = c - multiply_rounded(d, kTan3);
  x[5 * Step] = multiply_rounded(c, kTan3) + d;
}

/// T.81's level shift touches only the DC coefficient, so it is taken off after the transform.
inline constexpr int kLevelShift = 64 * 128 * 4;

/// Takes a block's samples at 8x + y to its coefficients at 8u + v: columns first, then rows.
template <class T>
MJPEGD_SHARED void dct(T* block) {
  MJPEGD_UNROLL
  for (int x = 0; x < 64; x += 8) dct_pass(block + x);
  MJPEGD_UNROLL
  for (int v = 0; v < 8; ++v) dct_pass<8>(block + v);
  block[0] -= kLevelShift;
}

}  // namespace mjpegd::jpeg
