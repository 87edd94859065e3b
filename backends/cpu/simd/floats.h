#pragma once

namespace mjpegd::cpu::MJPEGD_ISA {

/// Eight floats for the Fourier transform, as the compiler's own vector.
struct Floats {
  using Eight = float __attribute__((vector_size(32)));
  using Four = float __attribute__((vector_size(16)));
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
    using Unaligned = float __attribute__((vector_size(32), aligned(4)));
    *reinterpret_cast<Unaligned*>(to) = v;
  }
  MJPEGD_INLINE void store_halves(float* low, float* high) const {
    const Four first = __builtin_shufflevector(v, v, 0, 1, 2, 3);
    const Four second = __builtin_shufflevector(v, v, 4, 5, 6, 7);
    std::memcpy(low, &first, sizeof first);
    std::memcpy(high, &second, sizeof second);
  }
  /// The lanes of `b` count from 8.
  template <int... Lanes>
  MJPEGD_INLINE static Floats pick(const Floats& a, const Floats& b) {
    return Floats(__builtin_shufflevector(a.v, b.v, Lanes...));
  }

  MJPEGD_INLINE Floats operator+(const Floats& b) const { return Floats(v + b.v); }
  MJPEGD_INLINE Floats operator-(const Floats& b) const { return Floats(v - b.v); }
  MJPEGD_INLINE Floats operator*(const Floats& b) const { return Floats(v * b.v); }
};

}  // namespace mjpegd::cpu::MJPEGD_ISA
