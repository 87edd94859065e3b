// The filters' parts against what they should compute.

#include <cmath>
#include <numbers>

#include "backends/cpu/cpu_backend.h"
#include "encoder/filters/denoisers.h"
#include "encoder/filters/noise.h"
#include "encoder/filters/plan.h"
#include "encoder/filters/stabilizer.h"
#include "tests/encoder/instruction_sets.h"
#include "tests/support/frames.h"
#include "tests/support/steps.h"

namespace mjpegd::test {
namespace {

using filters::Complex;

std::vector<Complex> random_points(int count) {
  Random random(count);
  std::vector<Complex> points(count);
  for (Complex& point : points)
    point = Complex(static_cast<float>(between(random, -999, 999)),
                    static_cast<float>(between(random, -999, 999))) /
            999.0F;
  return points;
}

std::vector<Complex> spectrum_by(const cpu::Kernels& kernels, const std::vector<Complex>& points) {
  std::vector<Complex> out(points.size());
  std::vector<Complex> spare(points.size());
  kernels.steps->fourier(filters::Fft(static_cast<int>(points.size())), points.data(), out.data(),
                         spare.data());
  return out;
}

TEST(Fourier, GivesTheSumsOfItsDefinition) {
  for (int count = filters::Fft::kLeastPoints; count <= filters::Fft::kMostPoints; count *= 2) {
    const std::vector<Complex> points = random_points(count);
    const std::vector<Complex> spectrum = spectrum_by(cpu::scalar_kernels(), points);
    std::vector<std::complex<double>> roots(count);
    for (int i = 0; i < count; ++i) roots[i] = std::polar(1.0, -2 * std::numbers::pi * i / count);
    for (int k = 0; k < count; k += count / 64 | 1) {
      std::complex<double> sum;
      for (int i = 0; i < count; ++i) sum += std::complex<double>(points[i]) * roots[i * k % count];
      ASSERT_LT(std::abs(sum - std::complex<double>(spectrum[k])), 1e-6 * std::sqrt(count))
          << count << ", " << k;
    }
  }
}

using SameSpectrum = EachInstructionSet;

TEST_P(SameSpectrum, ToTheBit) {
  for (int count = filters::Fft::kLeastPoints; count <= filters::Fft::kMostPoints; count *= 2) {
    const std::vector<Complex> points = random_points(count);
    EXPECT_EQ(spectrum_by(kernels(), points), spectrum_by(cpu::scalar_kernels(), points)) << count;
  }
}

INSTANTIATE_TEST_SUITE_P(, SameSpectrum, vector_sets(), testing::PrintToStringParamName());

/// A picture through the filter bank and back, with nothing shrunk.
struct ThereAndBack {
  explicit ThereAndBack(Size size) : from(arena.plane<float>(size)), to(arena.plane<float>(size)) {
    for (int i = 0; i < size.width * size.height; ++i) {
      const auto [y, x] = std::div(i, size.width);
      from.row(y)[x] = static_cast<float>((7 * x * x + 13 * y * y + 5 * x * y) % 256);
    }
    filters::add_shrinkage(stages, from, to, 0, arena);
  }

  Buffer memory{1 << 20};
  Arena arena{memory.data()};
  Plane<float> from;
  Plane<float> to;
  Stages stages;
};

TEST(FilterBank, GivesPyWaveletsValues) {
  struct Value {
    int level, band, x, y;
    float value;
  };
  // From pywt.wavedec2(picture, "db4", "symmetric", 2), in PyWavelets 1.1.1.
  constexpr std::array<Value, 21> kValues = {
      {{0, 1, 0, 0, -21.969F}, {0, 1, 4, 3, 29.725F},   {0, 1, 9, 8, -103.165F},
       {0, 2, 0, 0, 1.174F},   {0, 2, 4, 3, 35.787F},   {0, 2, 9, 8, -158.527F},
       {0, 3, 0, 0, 2.204F},   {0, 3, 4, 3, -73.905F},  {0, 3, 9, 8, -15.794F},
       {1, 1, 0, 0, -2.643F},  {1, 1, 4, 3, -20.207F},  {1, 1, 7, 7, -47.957F},
       {1, 2, 0, 0, -26.505F}, {1, 2, 4, 3, -5.825F},   {1, 2, 7, 7, 41.984F},
       {1, 3, 0, 0, 3.602F},   {1, 3, 4, 3, -208.252F}, {1, 3, 7, 7, -108.804F},
       {1, 0, 0, 0, 469.094F}, {1, 0, 4, 3, 253.567F},  {1, 0, 7, 7, 112.435F}}};
  const ThereAndBack transform({14, 11});
  run_stages(cpu::scalar_kernels(), std::span(transform.stages).first(2));
  for (const auto [level, band, x, y, value] : kValues)
    EXPECT_NEAR(std::get<filters::Analyse>(transform.stages[level][0]).bands[band].row(y)[x], value,
                0.001);
}

TEST(FilterBank, GivesThePictureBack) {
  for (const Size size : {Size{1, 1}, Size{2, 9}, Size{7, 3}, Size{130, 71}}) {
    const ThereAndBack transform(size);
    run_stages(cpu::best_kernels(), transform.stages);
    for (int i = 0; i < size.width * size.height; ++i) {
      const auto [y, x] = std::div(i, size.width);
      ASSERT_NEAR(transform.to.row(y)[x], transform.from.row(y)[x], 0.001);
    }
  }
}

/// Nearly normal, with a deviation of 1.
double grain(Random& random) {
  double sum = -6;
  for (int i = 0; i < 12; ++i) sum += between(random, 0, 9999) / 9999.0;
  return sum;
}

TEST(Noise, IsMeasuredBesideBlackBarsAndNotInDrawings) {
  Random random(1);
  const auto frame = guarded_frame(format_of("gray12le", 240, 200));
  for (const double noise : {2.0, 8.0, 20.0}) {
    paint(*frame, [&](int /*channel*/, int x, int y) {
      return x < 140 ? 0 : static_cast<int>(256 * (100 + y / 4.0 + noise * grain(random)));
    });
    EXPECT_NEAR(filters::estimate_noise(*frame)[0], noise, 0.15 * noise);
  }
  paint(*frame, [&](int /*channel*/, int x, int y) {
    return x > 100 && (x + y) % 11 == 0 && y % 8 < 3 ? 0 : 0xFFFF;
  });
  EXPECT_EQ(filters::estimate_noise(*frame)[0], 0);
}

/// Patches of several sizes, each of its own level.
int scenery(int x, int y) {
  const auto patch = [&](int side) {
    const unsigned mixed =
        ((x + 9000) / side * 7919U + (y + 9000) / side * 104729U + side) * 2654435761U;
    return static_cast<int>((mixed ^ mixed >> 15) * 2246822519U >> 26);
  };
  return 30 + patch(7) / 4 + patch(13) + patch(29);
}

class Steadying : public testing::Test {
 protected:
  template <class Level>
  Point track(Level level) {
    paint(*frame_, [&](int /*channel*/, int x, int y) { return 256 * level(x, y); });
    return stabilizer_.track(*frame_, backend_.workers());
  }

  Random random_{1};

 private:
  std::shared_ptr<Frame> frame_ = guarded_frame(format_of("gray", 256, 144));
  cpu::CpuBackend backend_{cpu::best_kernels(), 2};
  filters::Stabilizer stabilizer_{cpu::best_kernels().steps->fourier};
};

TEST_F(Steadying, HoldsADimAndNoisySceneThatHasACaption) {
  int before = 0;
  int after = 0;
  int last_place = 0;
  int last_shown = 0;
  for (int i = 0; i < 30; ++i) {
    const int place = between(random_, -7, 7);
    const int shown = place - track([&](int x, int y) {
                                return y < 12 && x < 90 ? x % 9 / 5 * 255
                                                        : 30 + scenery(x - place, y) / 6 +
                                                              static_cast<int>(3 * grain(random_));
                              }).x;
    before += std::abs(place - std::exchange(last_place, place));
    after += std::abs(shown - std::exchange(last_shown, shown));
  }
  EXPECT_LT(after, before / 4);
}

TEST_F(Steadying, StaysStillWhileSomeoneWalksPast) {
  for (int i = 0; i < 20; ++i) {
    const int left = 20 + 6 * i;
    ASSERT_EQ(track([&](int x, int y) {
                return x >= left && x < left + 64 ? scenery(x - left, y + 500) : scenery(x, y) / 3;
              }),
              Point{})
        << i;
  }
}

TEST_F(Steadying, SettlesSoonAfterAPan) {
  Point shake;
  for (int i = 0; i < 60; ++i) {
    shake = track([&](int x, int y) { return scenery(x - 4 * std::min(i, 30), y); });
    EXPECT_LE(std::abs(shake.x), i == 30 ? 2 : 16) << i;
  }
  EXPECT_EQ(shake, Point{});
}

}  // namespace
}  // namespace mjpegd::test
