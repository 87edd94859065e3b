#include "engine/scaling.h"

#include <gtest/gtest.h>

#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "engine/geometry.h"
#include "engine/reshaper.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

using Family = PixelFormat::Family;

Bytes samples_of(const Frame& frame) {
  Bytes all;
  for (int p = 0; p < frame.layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = frame.layout.planes[p];
    for (int y = 0; y < plane.rows; ++y) {
      const auto row = frame.bytes.subspan(plane.offset + y * plane.stride, plane.row_bytes);
      all.insert(all.end(), row.begin(), row.end());
    }
  }
  return all;
}

class Scaling : public testing::Test {
 protected:
  std::shared_ptr<Frame> blank(std::string_view pixels, Size size) {
    return *frames.allocate(format_of(pixels, size.width, size.height), Priority::recording);
  }

  Bytes scaled(const Frame& frame, int width, int height) {
    const Reshaping reshaping = {.width = width, .height = height};
    const Geometry plan = *geometry_of(reshaping, frame.format);
    return samples_of(
        **Reshaper(engine).reshape(frame, reshaping, plan, "", "", Priority::recording));
  }

  const Engine engine{std::make_unique<cpu::CpuBackend>(cpu::best_kernels(), 3)};
  FrameAllocator frames{engine.limits};
};

TEST_F(Scaling, TheVectorKernelGivesTheReferencesBytes) {
  if (cpu::best_kernels().resample == cpu::scalar_resample) GTEST_SKIP() << "there is none here";
  for (unsigned seed = 0; seed < 250; ++seed) {
    Random random(seed);
    const PixelFormat& pixels = pixel_formats()[seed % pixel_formats().size()];
    const Size from = {between(random, 1, seed % 3 == 0 ? 2600 : 300), between(random, 1, 90)};
    const auto frame = make_frame({&pixels, from.width, from.height}, Picture::noise, seed);
    const auto side = [&](int before) {
      const int least = divide_up(before, Taps::kMostShrink);
      return between(random, least, random() % 4 == 0 ? least : before + before / 2);
    };
    Size to = {side(from.width), side(from.height)};
    const int degrees = 90 * between(random, 0, 3);
    if (degrees % 180 != 0) std::swap(to.width, to.height);
    const auto flip =
        random() % 2 == 0 ? std::nullopt : std::optional(static_cast<Flip>(random() % 3));
    const char* planar = pixels.family == Family::gray  ? "gray"
                         : pixels.family == Family::rgb ? "gbrp"
                         : pixels.chroma_shift_x == 0   ? "i444"
                                                        : "i420";
    const auto expected = blank(planar, to);
    const auto got = blank(planar, to);
    WorkerPool& workers = engine.backend.workers();
    scale_and_turn(*frame, *expected, degrees, flip, cpu::scalar_resample, workers);
    scale_and_turn(*frame, *got, degrees, flip, cpu::best_kernels().resample, workers);
    ASSERT_TRUE(samples_of(*got) == samples_of(*expected)) << "seed " << seed;
  }
}

TEST_F(Scaling, TurningAloneMovesSamplesAndChangesNone) {
  // Its luma is planar and its chroma interleaved, so it takes both ways.
  const auto frame = make_frame(format_of("nv21", 131, 77), Picture::noise);
  for (const int degrees : {0, 90, 180, 270}) {
    for (const auto flip : {std::optional<Flip>(), {Flip::horizontal}, {Flip::vertical}}) {
      const Size size = degrees % 180 == 0 ? Size{131, 77} : Size{77, 131};
      const auto expected = blank("i420", size);
      const auto got = blank("i420", size);
      reorient(*frame, *expected, degrees, flip);
      scale_and_turn(*frame, *got, degrees, flip, cpu::best_kernels().resample,
                     engine.backend.workers());
      EXPECT_TRUE(samples_of(*got) == samples_of(*expected)) << degrees;
    }
  }
}

TEST_F(Scaling, MirroredChromaStaysOnItsLumaAtAnOddWidth) {
  const auto frame = guarded_frame(format_of("i420", 240, 2));
  paint(*frame, [](int channel, int x, int /*y*/) { return (channel == 0 ? x : 2 * x + 1) << 8; });
  const auto out = blank("i420", {31, 2});
  scale_and_turn(*frame, *out, 0, Flip::horizontal, cpu::best_kernels().resample,
                 engine.backend.workers());
  const Bytes got = samples_of(*out);
  for (std::size_t x = 2; x < 13; ++x)
    EXPECT_NEAR(got[62 + x], (got[2 * x] + got[2 * x + 1]) / 2.0, 1.5);
}

TEST_F(Scaling, AFlatPictureKeepsItsLevelAtAnyRatio) {
  const auto frame = guarded_frame(format_of("gray", 1000, 70));
  for (const int level : {0, 1, 16, 127, 235, 254, 255}) {
    std::ranges::fill(frame->bytes, level);
    for (const int width : {1, 7, 124, 125, 333, 999, 2500}) {
      const Bytes got = scaled(*frame, width, 1 + width / 30);
      EXPECT_EQ(std::ranges::count(got, level), std::ssize(got)) << level << " at " << width;
    }
  }
}

TEST_F(Scaling, FineLinesBecomeGreyAndARampStaysInPlace) {
  const auto frame = guarded_frame(format_of("gray", 1920, 4));
  for (const int width : {40, 100, 239, 480, 640, 700}) {
    paint(*frame, [](int /*channel*/, int x, int /*y*/) { return x % 2 * 0xFF00; });
    const Bytes lines = scaled(*frame, width, 1);
    for (int x = 1; x < width - 1; ++x) ASSERT_NEAR(lines[x], 127.5, 15) << width;
    paint(*frame, [](int /*channel*/, int x, int /*y*/) { return x / 8 << 8; });
    const Bytes ramp = scaled(*frame, width, 1);
    for (int x = 1; x < width - 1; ++x)
      ASSERT_NEAR(ramp[x], (x + 0.5) * 240 / width - 0.5, 1) << width;
  }
}

}  // namespace
}  // namespace mjpegd::test
