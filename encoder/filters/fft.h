#pragma once

#include <array>
#include <complex>
#include <vector>

namespace mjpegd::filters {

using Complex = std::complex<float>;

/// The tables of a forward Fourier transform. encoder/filters/fft_passes.h is the algorithm.
struct Fft {
  static constexpr int kLeastPoints = 64;
  static constexpr int kMostPoints = 16384;

  /// Out of place, in order, and not scaled. `spare` has room for the points too. Every instruction
  /// set gives the same bits, and is fastest with all three on cache lines.
  using Kernel = void (*)(const Fft& fft, const Complex* in, Complex* out, Complex* spare);

  /// Eight points, in the order 0 1 4 5 2 3 6 7, which takes no shuffle across a vector's halves.
  struct alignas(64) Octet {
    std::array<float, 8> real;
    std::array<float, 8> imaginary;
  };

  struct Pass {
    int radix = 0;
    std::vector<Complex> twiddles;  ///< `radix` - 1 for each butterfly.
  };

  /// `count` is a power of two within the bounds.
  explicit Fft(int count);

  int points;
  std::vector<Octet> first_twiddles;  ///< The first pass has radix 8: seven for each 8 butterflies.
  std::vector<Pass> later_passes;
};

}  // namespace mjpegd::filters
