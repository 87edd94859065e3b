#include <cmath>

#include "backends/cpu/simd/prelude.h"

#define MJPEGD_ISA scalar

namespace mjpegd::cpu::scalar {

using Vec = OneLane;

/// Defines what simd/floats.h does.
struct Floats {
  std::array<float, 8> lanes;

  Floats() = default;
  explicit Floats(float value) { lanes.fill(value); }

  static Floats load(const float* from) {
    return of([from](int i) { return from[i]; });
  }
  void store(float* to) const { store_halves(to, to + 4); }
  void store_halves(float* low, float* high) const {
    std::copy_n(lanes.begin(), 4, low);
    std::copy_n(lanes.begin() + 4, 4, high);
  }
  template <int... Lanes>
  static Floats pick(const Floats& a, const Floats& b) {
    Floats picked;
    picked.lanes = {(Lanes < 8 ? a : b).lanes[Lanes % 8]...};
    return picked;
  }

  Floats operator+(const Floats& b) const {
    return of([&](int i) { return lanes[i] + b.lanes[i]; });
  }
  Floats operator-(const Floats& b) const {
    return of([&](int i) { return lanes[i] - b.lanes[i]; });
  }
  Floats operator*(const Floats& b) const {
    return of([&](int i) { return lanes[i] * b.lanes[i]; });
  }

  // These round only once.
  [[nodiscard]] Floats plus_product(const Floats& a, const Floats& b) const {
    return of([&](int i) { return std::fma(a.lanes[i], b.lanes[i], lanes[i]); });
  }
  [[nodiscard]] Floats minus_product(const Floats& a, const Floats& b) const {
    return of([&](int i) { return std::fma(-a.lanes[i], b.lanes[i], lanes[i]); });
  }

 private:
  template <class Each>
  static Floats of(Each each) {
    Floats result;
    for (int i = 0; i < 8; ++i) result.lanes[i] = each(i);
    return result;
  }
};

}  // namespace mjpegd::cpu::scalar

#include "backends/cpu/simd/team.h"

const mjpegd::cpu::StepKernels mjpegd::cpu::kScalarSteps = {scalar::run_step,
                                                            filters::fourier<scalar::Floats>};
