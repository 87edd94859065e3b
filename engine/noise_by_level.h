#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

#include "encoder/steps/plane.h"

namespace mjpegd {

/// Learns by how much noise moves the samples of one plane from frame to frame. A sensor's noise
/// depends on the light, and clipped parts have none, so it is measured for each band of levels.
class NoiseByLevel {
 public:
  static constexpr int kBands = 8;
  static constexpr int kLevelsInBand = 256 / kBands;
  using Deviations = std::array<float, kBands>;

  /// The planes have one size, and are of consecutive frames. A steady change, such as a pan or a
  /// dawn, is told from noise only if `earlier` is there.
  void measure(const Plane<std::uint8_t>& now, const Plane<std::uint8_t>& before,
               const std::optional<Plane<std::uint8_t>>& earlier);

  [[nodiscard]] bool has_noise() const { return has_noise_; }
  [[nodiscard]] const Deviations& deviations() const { return deviations_; }

 private:
  std::array<std::deque<float>, kBands> recent_;
  Deviations deviations_{};
  bool has_noise_ = false;
};

}  // namespace mjpegd
