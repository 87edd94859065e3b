#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace mjpegd::j2k {

/// A Karhunen-Loève transform, rounded to the precision that the codestream stores.
struct Klt {
  static constexpr int kUnit = 32767;

  /// `sums` is what SumProducts makes of `picks` pixels.
  Klt(int bands, std::span<const std::uint64_t> sums, int picks);

  /// The vectors and then the means, as the step Project takes them.
  [[nodiscard]] std::vector<float> matrix() const;

  std::vector<std::uint16_t> means;
  /// A row for each eigen-band, the strongest first, in units of 1 / kUnit.
  std::vector<std::int16_t> vectors;
};

}  // namespace mjpegd::j2k
