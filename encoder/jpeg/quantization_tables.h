#pragma once

#include <array>
#include <cstdint>

#include "encoder/jpeg/block.h"

namespace mjpegd::jpeg {

/// Somebody else's quantization tables, such as a camera's.
struct QuantizationTables {
  /// In zigzag order, as DQT has them. None is 0.
  using Steps = std::array<std::uint8_t, kBlockSize>;

  std::array<Steps, kTableClasses> steps{};
  int quality = 0;  ///< The quality whose standard luma table is nearest.

  static QuantizationTables of(const Steps& luma, const Steps& chroma);

  /// The tables for the same picture turned by 90 degrees.
  [[nodiscard]] QuantizationTables transposed() const;

  bool operator==(const QuantizationTables&) const = default;
};

}  // namespace mjpegd::jpeg
