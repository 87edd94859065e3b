#include <gtest/gtest.h>

#include "backends/registry.h"
#include "encoder/jpeg/scale_search.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

class RateControl : public testing::Test {
 protected:
  Result<Packet> encoded(Picture picture, const Settings& settings) {
    return encode(*backend_, make_frame(format_of("i420", 960, 540), picture), settings);
  }

  std::unique_ptr<Backend> backend_ = std::move(*make_backend({.name = "cpu", .threads = 2}));
};

TEST_F(RateControl, GivesEveryFrameItsShareOfTheBitrate) {
  for (const Coding coding : {Coding::standard, Coding::compact}) {
    for (const Picture picture : {Picture::scene, Picture::noise}) {
      for (const std::int64_t share : {110'000, 160'000, 250'000}) {
        const auto packet = encoded(picture, {.coding = coding, .bitrate = share * 8 * 30});
        EXPECT_NEAR(std::ssize(packet->bytes), share, 0.04 * static_cast<double>(share));
      }
    }
  }
}

TEST_F(RateControl, NeitherPadsNorFailsWhereTheBitrateIsOutOfReach) {
  EXPECT_EQ(outcome(encoded(Picture::flat, {.bitrate = kMaxBitrate})),
            outcome(encoded(Picture::flat, {.quality = 100})));
  EXPECT_EQ(outcome(encoded(Picture::noise, {.bitrate = 1})),
            outcome(encoded(Picture::noise, {.quality = 1})));
}

TEST_F(RateControl, ComesCloseToMaxBytesAndNeverOver) {
  for (std::int64_t cap = 12'000; cap < 200'000; cap += cap / 3) {
    const auto packet = encoded(Picture::scene, {.quality = 100, .max_bytes = cap});
    EXPECT_LE(std::ssize(packet->bytes), cap);
    EXPECT_GE(std::ssize(packet->bytes), cap * 9 / 10);
    EXPECT_LE(
        std::ssize(encoded(Picture::scene, {.bitrate = kMaxBitrate, .max_bytes = cap})->bytes),
        cap);
  }
}

TEST_F(RateControl, MaxBytesLeavesAFrameThatFitsAlone) {
  const Bytes plain = outcome(encoded(Picture::scene, {.quality = 60}));
  for (const std::int64_t cap : {std::ssize(plain), 2 * std::ssize(plain)}) {
    EXPECT_EQ(outcome(encoded(Picture::scene, {.quality = 60, .max_bytes = cap})), plain) << cap;
  }
}

TEST_F(RateControl, MaxBytesFailsOnlyWhereTheLowestQualityCannotFit) {
  const std::int64_t least = std::ssize(encoded(Picture::noise, {.quality = 1})->bytes);
  EXPECT_TRUE(encoded(Picture::noise, {.max_bytes = least}));
  const auto refused = encoded(Picture::noise, {.max_bytes = least - 1});
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().code, Error::Code::does_not_fit);
}

TEST_F(RateControl, FitsTablesAgainWhereTheScaleMovesFar) {
  const auto frame = guarded_frame(format_of("gray", 1280, 720));
  paint(*frame, [](int /*channel*/, int x, int y) { return (120 + (x + y) % 2 * 16) << 8; });
  const std::int64_t least =
      std::ssize(encode(*backend_, frame, {.quality = 1, .coding = Coding::compact})->bytes);
  for (const int quality : {80, 100}) {
    EXPECT_TRUE(encode(*backend_, frame,
                       {.quality = quality, .coding = Coding::compact, .max_bytes = least * 2}));
  }
}

TEST(ScaleSearch, EndsSoonWhateverTheSizes) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    jpeg::ScaleSearch search({950, 1000, 64}, jpeg::scale_for_quality(between(random, 1, 99)));
    const int spread = between(random, 1, 30);
    int trials = 1;
    for (; search.step(1 + (random() >> (32 - spread))); ++trials) {
      ASSERT_GE(search.scale(), 64);
      ASSERT_LE(search.scale(), jpeg::scale_for_quality(1));
      ASSERT_LT(trials, 9);
    }
  }
}

}  // namespace
}  // namespace mjpegd::test
