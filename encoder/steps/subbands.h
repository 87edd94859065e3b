#pragma once

#include <array>

#include "encoder/steps/plane.h"

namespace mjpegd {

/// One level of a two-dimensional wavelet transform.
template <class T>
struct Subbands {
  Plane<T> picture;
  /// LL, HL, LH and HH: the first letter is for the rows' direction. Each has room for LL's size.
  std::array<Plane<T>, 4> bands;

  [[nodiscard]] Size extent() const { return {2 * bands[0].size.width, 2 * bands[0].size.height}; }
};

}  // namespace mjpegd
