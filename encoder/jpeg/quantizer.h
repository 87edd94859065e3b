#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "encoder/base/arithmetic.h"
#include "encoder/jpeg/block.h"
#include "encoder/settings.h"

namespace mjpegd::jpeg {

/// Coarseness, in 64ths of libjpeg's percentage. Rate control needs the steps between qualities.
using Scale = int;

Scale scale_for_quality(int quality);
int nearest_quality(Scale scale);

/// The table that a coding has at that scale.
QuantizationTables::Steps scaled_steps(int table_class, Scale scale, Coding coding);

/// From this magnitude, a quantized coefficient can't be told from a saturated byte.
inline constexpr int kLargeCoefficient = 127;

/// Divides the output of two `dct_pass`es by a table's steps, in two 16-bit multiplications.
struct Quantizer {
  using Row = std::array<std::int16_t, kBlockSize>;

  // In the order of a transformed block.
  alignas(16) Row mantissa;
  alignas(16) Row power_of_two;
  alignas(16) Row dead_zone;  ///< Taken off a magnitude first, so that it rounds down more often.
  QuantizationTables::Steps steps;
  bool has_dead_zone = false;
  int overshoot = 0;  ///< The most that deringing changes a sample before the DCT; 0 for off.
  /// How many rows of a transformed block, from the first, can reach kLargeCoefficient.
  int large_rows = 0;

  Quantizer() = default;
  /// `scale` is about as coarse as the table. Without `keep_steps`, a step that would look like a
  /// marker is changed a little.
  Quantizer(const QuantizationTables::Steps& table, int table_class, Scale scale, Coding coding,
            bool keep_steps = false);

  /// Quantizes a transformed block in place.
  MJPEGD_SHARED void operator()(int* block) const {
    if (has_dead_zone) {
      MJPEGD_UNROLL
      for (int i = 0; i < kBlockSize; ++i)
        block[i] -= std::min<int>(std::max(block[i], -dead_zone[i]), dead_zone[i]);
    }
    MJPEGD_UNROLL
    for (int i = 0; i < kBlockSize; ++i)
      block[i] = multiply_rounded(multiply_high(block[i], mantissa[i]), power_of_two[i]);
  }
};

using Quantizers = std::array<Quantizer, kTableClasses>;

}  // namespace mjpegd::jpeg
