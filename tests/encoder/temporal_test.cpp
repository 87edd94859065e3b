// `denoiser=temporal`: what it gains, what it leaves alone, and that every CPU agrees.

#include "backends/cpu/workers.h"
#include "engine/temporal_denoiser.h"
#include "tests/encoder/instruction_sets.h"
#include "tests/support/footage.h"

namespace mjpegd::test {
namespace {

constexpr Filters kAutomatic = {.denoise = Filters::kAuto, .denoiser = Denoiser::temporal};

class Filming {
 public:
  explicit Filming(const cpu::Kernels& kernels = cpu::best_kernels(), int threads = 2,
                   FrameLimits limits = {})
      : limits_(std::move(limits)),
        workers_(kernels, threads, Arena::kLine),
        denoiser_(limits_, workers_, kernels.steps->run) {}

  Result<std::shared_ptr<const Frame>> operator()(const std::shared_ptr<const Frame>& frame,
                                                  const Filters& filters = kAutomatic) {
    return denoiser_.filter(frame, filters);
  }

 private:
  FrameLimits limits_;
  cpu::Workers workers_;
  TemporalDenoiser denoiser_;
};

/// Each channel's rows, without their padding.
Bytes samples_of(const Frame& frame) {
  Bytes samples;
  for (int p = 0; p < frame.layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = frame.layout.planes[p];
    for (int y = 0; y < plane.rows; ++y) {
      const auto row = frame.bytes.subspan(plane.offset + y * plane.stride, plane.row_bytes);
      samples.insert(samples.end(), row.begin(), row.end());
    }
  }
  return samples;
}

double squared_error(const Frame& a, const Frame& b) {
  const Bytes first = samples_of(a);
  const Bytes second = samples_of(b);
  double sum = 1;
  for (std::size_t i = 0; i < first.size(); ++i) sum += std::pow(first[i] - second[i], 2);
  return sum;
}

/// In dB, for each frame of `scene(frame, x, y)`.
template <class Scene>
std::vector<double> gains(double noise, int frames, Scene scene) {
  Filming filter;
  std::vector<double> all;
  for (int i = 0; i < frames; ++i) {
    const auto level = [&](int /*channel*/, int x, int y) { return scene(i, x, y); };
    const auto clean = film(format_of("gray", 256, 160), 0, 0, level);
    const auto noisy = film(clean->format, noise, i, level);
    all.push_back(
        10 * std::log10(squared_error(*noisy, *clean) / squared_error(**filter(noisy), *clean)));
  }
  return all;
}

TEST(Temporal, CleansAFixedCamera) {
  EXPECT_GT(gains(8, 16, [](int, int x, int y) { return landscape(x, y); }).back(), 6.5);
}

TEST(Temporal, LosesNothingWhenTheCameraMovesOrTheSceneChanges) {
  const std::vector<std::function<double(int, int, int)>> scenes = {
      [](int i, int x, int y) { return landscape(x + 0.4 * i, y); },
      [](int i, int x, int y) { return landscape(x + 3 * i, y + i); },
      [](int i, int x, int y) { return landscape(x + 17 * i, y); },
      [](int i, int x, int y) { return landscape(x + i % 2 * 0.7, y); },
      [](int i, int x, int y) { return landscape(x + 3 * std::max(i - 6, 0), y); },
      [](int i, int x, int y) { return landscape(x * (1 + 0.01 * i), y * (1 + 0.01 * i)); },
      [](int i, int x, int y) { return i < 6 ? landscape(x, y) : landscape(y + 500, x); },
      [](int i, int x, int y) { return landscape(x, y) * (i < 6 ? 1 : 0.7); },
  };
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    for (const double noise : {0, 4})
      EXPECT_GT(std::ranges::min(gains(noise, 10, scenes[i])), -0.5) << i << ", " << noise;
  }
}

TEST(Temporal, ForgetsTheNoiseOfAnEarlierScene) {
  Filming filter;
  for (int i = 0; i < 16; ++i) {
    const auto frame =
        film(format_of("gray", 256, 160), i < 8 ? 12 : 0, i, [i](int /*channel*/, int x, int y) {
          return i < 8 ? landscape(x, y) : landscape(y + 500 + 3 * i, x);
        });
    const bool untouched = *filter(frame) == frame;
    EXPECT_EQ(untouched, i < 2 || i >= 8) << i;
  }
}

TEST(Temporal, LeavesNoTrailBehindSomethingLargeOrSmall) {
  for (const int side : {24, 2}) {
    Filming filter;
    const auto scene = [side](int left) {
      return [=](int /*channel*/, int x, int y) {
        return x >= left && x < left + side && y >= 64 && y < 64 + side ? 20 : landscape(x, y);
      };
    };
    const FrameFormat format = format_of("gray", 256, 160);
    for (int i = 0; i < 10; ++i) ASSERT_TRUE(filter(film(format, 6, i, scene(40))));
    const Bytes moved = samples_of(**filter(film(format, 6, 10, scene(140))));
    double left_behind = 0;
    for (int i = 0; i < side * side; ++i) {
      const int x = 40 + i % side;
      const int y = 64 + i / side;
      left_behind += (landscape(x, y) - moved[y * 256 + x]) / (side * side);
    }
    EXPECT_NEAR(left_behind, 0, 24.0 / side + 1) << side;
    EXPECT_LT(moved[64 * 256 + 140], 40) << side;
  }
}

TEST(Temporal, GivesACleanFrameBack) {
  Filming filter;
  for (int i = 0; i < 6; ++i) {
    const auto frame = film(format_of("i420", 256, 160), 0.7, i,
                            [](int /*channel*/, int x, int y) { return landscape(x, y); });
    EXPECT_EQ(*filter(frame), frame);
  }
}

TEST(Temporal, CountsItsMemory) {
  const auto memory = std::make_shared<MemoryBudget>(400'000);
  Filming filter(cpu::best_kernels(), 1, {.memory = memory});
  const Filters given = {.denoise = 8, .denoiser = Denoiser::temporal};
  const auto large = filter(make_frame(format_of("gray", 480, 320), Picture::noise), given);
  ASSERT_FALSE(large);
  EXPECT_EQ(large.error().code, Error::Code::out_of_memory);
  EXPECT_TRUE(filter(make_frame(format_of("gray", 64, 48), Picture::noise), given));
}

using SameTemporal = EachInstructionSet;

TEST_P(SameTemporal, InAnyFormatOnAnyThreads) {
  const unsigned cases = GetParam().name.ends_with("emulated") ? 3 : 16;
  Filming reference(cpu::scalar_kernels(), 1);
  Filming filter(kernels(), 3);
  for (unsigned seed = 0; seed < cases; ++seed) {
    // Some are wider than a tile, and some higher than a strip.
    const FrameFormat format =
        seed == 0 ? format_of("i420", 128, 70)
                  : (seed % 2 == 0 ? random_case(seed, 1100, 24) : random_case(seed, 50, 400))
                        .frame->format;
    for (int i = 0; i < 6; ++i) {
      const auto frame = film(format, 6, i, [i](int c, int x, int y) {
        return (x + y) / 8 == i ? 230 : landscape(x + 9 * c, y);
      });
      const Filters filters = {seed % 3 == 0 ? 6 : Filters::kAuto, Denoiser::temporal};
      ASSERT_EQ(samples_of(**filter(frame, filters)), samples_of(**reference(frame, filters)))
          << "case " << seed << ", frame " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, SameTemporal, vector_sets(), testing::PrintToStringParamName());

}  // namespace
}  // namespace mjpegd::test
