#pragma once

#include <array>
#include <optional>
#include <vector>

#include "encoder/backend.h"

namespace mjpegd::filters {

/// Finds how far a picture has moved since the last, by correlating the sums of its columns and of
/// its rows. Each is taken in strips with an equal vote, so one moving thing does not decide.
class MotionFinder {
 public:
  /// Pixels to the right and down. Nothing for a direction in which the two pictures don't match.
  using Motion = std::array<std::optional<double>, 2>;

  explicit MotionFinder(Size size);

  /// The frame has the size that was given. The back end lends its workers.
  Motion next(const Frame& frame, Backend& backend);

 private:
  static constexpr int kStrips = 4;
  /// Two strips share a transform, as its real and imaginary parts.
  static constexpr int kTransforms = kStrips / 2;

  struct Axis {
    explicit Axis(int pixels);

    void transform(int index, Fft::Kernel kernel);
    std::optional<double> correlate(Fft::Kernel kernel);

    int length;
    Fft fft;
    std::array<std::vector<std::uint32_t>, kStrips> profiles;
    std::array<std::vector<Complex>, kTransforms> spectra;
    std::array<std::vector<Complex>, kTransforms> last_spectra;
  };

  void sum_strip(const Frame& frame, int strip);

  std::array<Axis, 2> axes_;
};

}  // namespace mjpegd::filters
