#include "encoder/filters/fft.h"

#include <bit>
#include <numbers>

namespace mjpegd::filters {
namespace {

Complex root_of_unity(int power, int order) {
  return Complex(std::polar(1.0, -2 * std::numbers::pi * power / order));
}

}  // namespace

Fft::Fft(int count) : points(count) {
  constexpr std::array kOrder = {0, 1, 4, 5, 2, 3, 6, 7};
  for (int first = 0; first < points / 8; first += 8) {
    for (int k = 1; k < 8; ++k) {
      Octet& octet = first_twiddles.emplace_back();
      for (int lane = 0; lane < 8; ++lane) {
        const Complex twiddle = root_of_unity((first + kOrder[lane]) * k, points);
        octet.real[lane] = twiddle.real();
        octet.imaginary[lane] = twiddle.imag();
      }
    }
  }
  for (int length = points / 8; length > 1; length /= later_passes.back().radix) {
    Pass& pass = later_passes.emplace_back();
    pass.radix = std::countr_zero(static_cast<unsigned>(length)) % 3 == 0 ? 8 : 4;
    for (int butterfly = 0; butterfly < length / pass.radix; ++butterfly) {
      for (int k = 1; k < pass.radix; ++k)
        pass.twiddles.push_back(root_of_unity(butterfly * k, length));
    }
  }
}

}  // namespace mjpegd::filters
