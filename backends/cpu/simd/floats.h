#pragma once

namespace mjpegd::cpu::MJPEGD_ISA {

/// Eight floats for the Fourier transform, as the compiler's own vector.
struct Floats {
  using Eight = float __attribute__((vector_size(32)));

  Eight v;

  Floats() = default;
  MJPEGD_INLINE explicit Floats(const Eight& lanes) : v(lanes) {}
  MJPEGD_INLINE explicit Floats(float a) : v{a, a, a, a, a, a, a, a} {}

  MJPEGD_INLINE static Floats load(const float* from) {
    Eight lanes;
    std::memcpy(&lanes, from, sizeof lanes);
    return Floats(lanes);
  }
  MJPEGD_INLINE void store(float* to) const {
    // Clang would ignore the alignment after `using`.
    typedef float Unaligned __attribute__((vector_size(32), aligned(4)));
    *reinterpret_cast<Unaligned*>(to) = v;
  }
  MJPEGD_INLINE void store_halves(float* low, float* high) const {
#ifdef __x86_64__
    _mm256_storeu2_m128(high, low, v);  // With no shuffle, which the compiler would not find.
#else
    std::memcpy(low, &v, sizeof v / 2);
    std::memcpy(high, reinterpret_cast<const float*>(&v) + 4, sizeof v / 2);
#endif
  }
  /// The lanes of `b` count from 8.
  template <int... Lanes>
  MJPEGD_INLINE static Floats pick(const Floats& a, const Floats& b) {
    return Floats(__builtin_shufflevector(a.v, b.v, Lanes...));
  }

  MJPEGD_INLINE Floats operator+(const Floats& b) const { return Floats(v + b.v); }
  MJPEGD_INLINE Floats operator-(const Floats& b) const { return Floats(v - b.v); }
  MJPEGD_INLINE Floats operator*(const Floats& b) const { return Floats(v * b.v); }
  [[nodiscard]] MJPEGD_INLINE Floats plus_product(const Floats& a, const Floats& b) const {
#ifdef __x86_64__
    return Floats(_mm256_fmadd_ps(a.v, b.v, v));
#else
    Eight sum = v;
    for (int i = 0; i < 8; ++i) sum[i] = __builtin_fmaf(a.v[i], b.v[i], v[i]);
    return Floats(sum);
#endif
  }
  [[nodiscard]] MJPEGD_INLINE Floats minus_product(const Floats& a, const Floats& b) const {
    return plus_product(Floats(-a.v), b);
  }
};

}  // namespace mjpegd::cpu::MJPEGD_ISA
