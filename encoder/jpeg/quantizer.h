#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "encoder/arithmetic.h"
#include "encoder/jpeg/block.h"
#include "encoder/settings.h"

namespace mjpegd::jpeg {

/// Coarseness, in 64ths of libjpeg's percentage. Rate control needs the steps between qualities.
using Scale = int;

Scale scale_for_quality(int quality);
int nearest_quality(Scale scale);

/// Divides the output of two `dct_pass`es by a table's steps, in two 16-bit multiplications.
struct Quantizer {
  using Row = std::array<std::int16_t, kBlockSize>;

  // In the order of a transformed block.
  alignas(16) Row mantissa;
  alignas(16) Row power_of_two;
  alignas(16) Row dead_zone;  ///< Taken off a magnitude first, so that it rounds down more often.
  std::array<std::uint8_t, kBlockSize> steps;  ///< In zigzag order, as DQT has them.
  bool has_dead_zone = false;

  Quantizer() = default;
  Quantizer(int table_class, Scale scale, Coding coding);

  [[nodiscard]] MJPEGD_SHARED int operator()(int index, int coefficient) const {
    const int zone = dead_zone[index];
    coefficient -= std::min(std::max(coefficient, -zone), zone);
    return multiply_rounded(multiply_high(coefficient, mantissa[index]), power_of_two[index]);
  }
};

using Quantizers = std::array<Quantizer, kTableClasses>;

}  // namespace mjpegd::jpeg
