#pragma once

// Stockham's transform: each pass writes its results where the next wants them, so none is spent on
// sorting. `F` is eight floats, with arithmetic, load, store, store_halves and pick. As with
// encoder/steps/run.h, each instruction set's file includes this after it has enabled its
// instructions.

#include "encoder/base/arithmetic.h"
#include "encoder/filters/fft.h"

namespace mjpegd::filters {

template <class F>
struct Points {
  F real;
  F imaginary;

  MJPEGD_SHARED static Points load(const float* from) { return {F::load(from), F::load(from + 8)}; }
  MJPEGD_SHARED void store(float* to) const {
    real.store(to);
    imaginary.store(to + 8);
  }

  MJPEGD_SHARED Points operator+(const Points& b) const {
    return {real + b.real, imaginary + b.imaginary};
  }
  MJPEGD_SHARED Points operator-(const Points& b) const {
    return {real - b.real, imaginary - b.imaginary};
  }
  MJPEGD_SHARED Points operator*(const Points& b) const {
    return {(real * b.real).minus_product(imaginary, b.imaginary),
            (real * b.imaginary).plus_product(imaginary, b.real)};
  }
  [[nodiscard]] MJPEGD_SHARED Points plus_i_times(const Points& b) const {
    return {real - b.imaginary, imaginary + b.real};
  }
  [[nodiscard]] MJPEGD_SHARED Points minus_i_times(const Points& b) const {
    return {real + b.imaginary, imaginary - b.real};
  }
};

/// Calls `emit(k, result)` for the transform of `at(0)` to `at(Radix - 1)`, after it has read them.
template <int Radix, class F, class At, class Emit>
MJPEGD_SHARED void butterfly(At at, Emit emit) {
  using P = Points<F>;
  const auto four = [](const P& a, const P& b, const P& c, const P& d) {
    return std::array<P, 4>{(a + c) + (b + d), (a - c).minus_i_times(b - d), (a + c) - (b + d),
                            (a - c).plus_i_times(b - d)};
  };
  if constexpr (Radix == 4) {
    const std::array<P, 4> results = four(at(0), at(1), at(2), at(3));
    MJPEGD_UNROLL
    for (int k = 0; k < 4; ++k) emit(k, results[k]);
  } else {
    const std::array<P, 4> even = four(at(0), at(2), at(4), at(6));
    const std::array<P, 4> odd = four(at(1), at(3), at(5), at(7));
    const F root(0.70710678118654752F);
    const P first = {odd[1].real + odd[1].imaginary, odd[1].imaginary - odd[1].real};
    const P third = {odd[3].imaginary - odd[3].real, odd[3].real + odd[3].imaginary};
    emit(0, even[0] + odd[0]);
    emit(4, even[0] - odd[0]);
    emit(1, P{even[1].real.plus_product(first.real, root),
              even[1].imaginary.plus_product(first.imaginary, root)});
    emit(5, P{even[1].real.minus_product(first.real, root),
              even[1].imaginary.minus_product(first.imaginary, root)});
    emit(2, even[2].minus_i_times(odd[2]));
    emit(6, even[2].plus_i_times(odd[2]));
    emit(3, P{even[3].real.plus_product(third.real, root),
              even[3].imaginary.minus_product(third.imaginary, root)});
    emit(7, P{even[3].real.minus_product(third.real, root),
              even[3].imaginary.plus_product(third.imaginary, root)});
  }
}

/// Transposes four vectors: their lanes at index l fill half of the l-th octet, in Octet's order.
template <class F>
MJPEGD_SHARED void store_transposed(F a, F b, F c, F d, float* to) {
  const F ab_low = F::template pick<0, 1, 8, 9, 4, 5, 12, 13>(a, b);
  const F ab_high = F::template pick<2, 3, 10, 11, 6, 7, 14, 15>(a, b);
  const F cd_low = F::template pick<0, 1, 8, 9, 4, 5, 12, 13>(c, d);
  const F cd_high = F::template pick<2, 3, 10, 11, 6, 7, 14, 15>(c, d);
  F::template pick<0, 2, 8, 10, 4, 6, 12, 14>(ab_low, cd_low).store_halves(to, to + 32);
  F::template pick<1, 3, 9, 11, 5, 7, 13, 15>(ab_low, cd_low).store_halves(to + 16, to + 48);
  F::template pick<0, 2, 8, 10, 4, 6, 12, 14>(ab_high, cd_high).store_halves(to + 64, to + 96);
  F::template pick<1, 3, 9, 11, 5, 7, 13, 15>(ab_high, cd_high).store_halves(to + 80, to + 112);
}

/// The first pass converts from pairs of floats to octets. Its lanes are butterflies, where the
/// later passes' are results.
template <class F>
MJPEGD_APART void first_pass(const Fft& fft, const float* in, float* out) {
  const int stride = fft.points / 4;
  const auto* twiddles = reinterpret_cast<const float*>(fft.first_twiddles.data());
  for (int i = 0; i < stride; i += 16, out += 128, twiddles += 7 * 16) {
    std::array<Points<F>, 8> y;
    butterfly<8, F>(
        [=](int j) -> Points<F> {
          const auto [a, b] = Points<F>::load(in + j * stride + i);
          return {F::template pick<0, 2, 8, 10, 4, 6, 12, 14>(a, b),
                  F::template pick<1, 3, 9, 11, 5, 7, 13, 15>(a, b)};
        },
        [&](int k, const Points<F>& result) {
          y[k] = k == 0 ? result : result * Points<F>::load(twiddles + 16 * (k - 1));
          if (k != 5 && k != 7) return;
          const int low = k - 5;
          float* half = out + 2 * low;
          store_transposed(y[low].real, y[low + 1].real, y[low + 4].real, y[k].real, half);
          store_transposed(y[low].imaginary, y[low + 1].imaginary, y[low + 4].imaginary,
                           y[k].imaginary, half + 8);
        });
  }
}

/// `run` floats in a row have the same twiddles.
template <int Radix, class F>
MJPEGD_APART void middle_pass(int points, int run, const Complex* twiddles, const float* in,
                              float* out) {
  const int stride = 2 * points / Radix;
  const auto* factors = reinterpret_cast<const float*>(twiddles);
  for (int i = 0; i < run; i += 16) {  // The first twiddles are all 1.
    butterfly<Radix, F>([=](int j) { return Points<F>::load(in + j * stride + i); },
                        [=](int k, const Points<F>& result) { result.store(out + k * run + i); });
  }
  for (const float* end = in + stride; (in += run) < end;) {
    out += Radix * run;
    factors += 2 * (Radix - 1);
    for (int i = 0; i < run; i += 16) {
      butterfly<Radix, F>(
          [=](int j) { return Points<F>::load(in + j * stride + i); },
          [=](int k, const Points<F>& result) {
            (k == 0 ? result : result * Points<F>{F(factors[2 * k - 2]), F(factors[2 * k - 1])})
                .store(out + k * run + i);
          });
    }
  }
}

/// The last pass works in place, and converts back to pairs of floats.
template <int Radix, class F>
MJPEGD_APART void last_pass(int points, float* data) {
  const int stride = 2 * points / Radix;
  for (int i = 0; i < stride; i += 16) {
    butterfly<Radix, F>([=](int j) { return Points<F>::load(data + j * stride + i); },
                        [=](int k, const Points<F>& y) {
                          Points<F>{
                              F::template pick<0, 8, 1, 9, 4, 12, 5, 13>(y.real, y.imaginary),
                              F::template pick<2, 10, 3, 11, 6, 14, 7, 15>(y.real, y.imaginary)}
                              .store(data + k * stride + i);
                        });
  }
}

template <class F>
void fourier(const Fft& fft, const Complex* in, Complex* out, Complex* spare) {
  const std::size_t middle_passes = fft.later_passes.size() - 1;
  auto* now = reinterpret_cast<float*>(middle_passes % 2 == 0 ? out : spare);
  auto* next = reinterpret_cast<float*>(middle_passes % 2 == 0 ? spare : out);
  first_pass<F>(fft, reinterpret_cast<const float*>(in), now);
  int run = 16;
  for (std::size_t i = 0; i < middle_passes; ++i) {
    const Fft::Pass& pass = fft.later_passes[i];
    (pass.radix == 8 ? middle_pass<8, F> : middle_pass<4, F>)(fft.points, run, pass.twiddles.data(),
                                                              now, next);
    run *= pass.radix;
    std::swap(now, next);
  }
  (fft.later_passes.back().radix == 8 ? last_pass<8, F> : last_pass<4, F>)(fft.points, now);
}

}  // namespace mjpegd::filters
