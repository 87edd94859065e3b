// libjpeg-turbo judges what we write.

#include <gtest/gtest.h>

#include <algorithm>

#include "backends/registry.h"
#include "encoder/jpeg/quantizer.h"
#include "tests/support/turbo.h"

namespace mjpegd::test {
namespace {

class Conformance : public testing::Test {
 protected:
  Bytes encoded(std::shared_ptr<const Frame> frame, const Settings& settings) {
    return outcome(encode(*backend_, std::move(frame), settings));
  }

  double decoded_psnr(std::span<const std::uint8_t> jpeg, const Frame& frame,
                      Sampling sampling = Sampling::source) {
    const auto decoded = turbo_.decode(jpeg);
    return decoded ? psnr(*decoded, frame, sampling) : 0;
  }

  std::unique_ptr<Backend> backend_ = std::move(*make_backend({.name = "cpu", .threads = 2}));
  Turbo turbo_;
};

std::size_t count_markers(const Bytes& jpeg, int first, int last) {
  std::size_t count = 0;
  for (std::size_t i = 1; i < jpeg.size(); ++i)
    count += jpeg[i - 1] == 0xFF && jpeg[i] >= first && jpeg[i] <= last ? 1 : 0;
  return count;
}

TEST_F(Conformance, EveryRandomCaseDecodesWithNoWarning) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    const auto [frame, settings, description] = random_case(seed);
    const auto packet = encode(*backend_, frame, settings);
    if (!packet) {
      ASSERT_EQ(packet.error().code, Error::Code::does_not_fit) << description;
      continue;
    }
    ASSERT_GT(decoded_psnr(packet->bytes, *frame, settings.sampling),
              packet->quality >= 94 ? 34 : 8)
        << description;
    ASSERT_EQ(count_markers(outcome(packet), 0xD9, 0xD9), 1U) << description;
  }
}

TEST_F(Conformance, MatchesLibjpegInQualityAndSize) {
  for (const char* pixels : {"i420", "i422", "i444", "gray"}) {
    for (const Picture picture : {Picture::scene, Picture::noise, Picture::extremes}) {
      const auto frame = make_frame(format_of(pixels, 320, 240), picture);
      for (const int quality : {1, 30, 75, 95}) {
        SCOPED_TRACE(testing::Message() << pixels << ", picture " << static_cast<int>(picture)
                                        << ", quality " << quality);
        const Bytes ours = encoded(frame, {.quality = quality});
        const auto theirs = turbo_.encode(*frame, quality);
        EXPECT_GE(decoded_psnr(ours, *frame),
                  decoded_psnr(theirs, *frame) - (picture == Picture::extremes ? 0.5 : 0.05));
        EXPECT_LE(ours.size(), theirs.size() * 101 / 100);
      }
    }
  }
}

TEST_F(Conformance, GivenTablesStandInForThoseOfTheQuality) {
  const auto frame = make_frame(format_of("i420", 64, 48), Picture::scene);
  for (int quality = 25; quality <= 100; ++quality) {
    const auto steps = [&](int c) {
      return jpeg::scaled_steps(c, jpeg::scale_for_quality(quality), Coding::standard);
    };
    const auto tables = jpeg::QuantizationTables::of(steps(0), steps(1));
    EXPECT_EQ(tables.quality, quality);
    EXPECT_EQ(encoded(frame, {.quality = 7, .tables = tables}),
              encoded(frame, {.quality = quality}));
    EXPECT_EQ(tables.transposed().steps[0][1], tables.steps[0][2]);
    EXPECT_EQ(tables.transposed().transposed(), tables);
  }
}

TEST_F(Conformance, HasLibjpegsTables) {
  const auto frame = make_frame(format_of("i420", 16, 16), Picture::flat);
  const std::ptrdiff_t version_end = 13;
  const std::ptrdiff_t header_end = 623;
  for (int quality = 25; quality <= 100; ++quality) {
    const Bytes ours = encoded(frame, {.quality = quality});
    EXPECT_TRUE(std::equal(ours.begin() + version_end, ours.begin() + header_end,
                           turbo_.encode(*frame, quality).begin() + version_end))
        << quality;
  }
}

TEST_F(Conformance, RestartMarkersLeaveThePictureAlone) {
  const auto frame = make_frame(format_of("i420", 400, 304), Picture::scene);
  const auto plain = turbo_.decode(encoded(frame, {}));
  for (const int restart : {1, 7, 25, 474, 475, kMaxRestart}) {
    const Bytes jpeg = encoded(frame, {.restart = restart});
    EXPECT_EQ(count_markers(jpeg, 0xD0, 0xD7), (475U - 1) / restart);
    const auto decoded = turbo_.decode(jpeg);
    EXPECT_TRUE(plain && decoded && decoded->planes == plain->planes) << restart;
  }
}

TEST_F(Conformance, CarriesThePixelAspect) {
  const auto density = [&](Ratio aspect) {
    FrameFormat format = format_of("gray", 8, 8);
    format.pixel_aspect = aspect;
    const Bytes jpeg = encoded(make_frame(format, Picture::flat), {});
    return std::pair(jpeg[14] << 8 | jpeg[15], jpeg[16] << 8 | jpeg[17]);
  };
  EXPECT_EQ(density({64, 45}), std::pair(64, 45));
  EXPECT_EQ(density({200001, 100000}), std::pair(28571, 14285));
}

TEST_F(Conformance, CompactLeavesThePaperAroundTextClean) {
  for (const Range range : {Range::full, Range::limited}) {
    const auto text = make_frame(format_of("gray", 256, 64), Picture::text);
    const Bytes drawn(text->bytes.begin(), text->bytes.end());
    text->format.range = range;
    if (range == Range::limited) {
      for (std::uint8_t& sample : text->bytes)
        sample = static_cast<std::uint8_t>(16 + sample * 219 / 255);
    }
    const auto specks = [&](Coding coding, int paper) {
      const Bytes seen = turbo_.decode(encoded(text, {.quality = 60, .coding = coding}))->planes[0];
      int count = 0;
      for (std::size_t i = 0; i < seen.size(); ++i)
        count += drawn[i] == paper && seen[i] != paper ? 1 : 0;
      return count;
    };
    EXPECT_LT(10 * specks(Coding::compact, 255), specks(Coding::standard, 255));
    EXPECT_LT(2 * specks(Coding::compact, 0), specks(Coding::standard, 0));
  }
}

TEST_F(Conformance, CompactBeatsStandardAtTheSameSize) {
  const auto frame = make_frame(format_of("i420", 640, 480), Picture::scene);
  for (const int quality : {40, 75, 90}) {
    const Bytes standard = encoded(frame, {.quality = quality});
    const Bytes compact = encoded(
        frame, {.quality = 100, .coding = Coding::compact, .max_bytes = std::ssize(standard)});
    EXPECT_GT(decoded_psnr(compact, *frame), decoded_psnr(standard, *frame) + 0.3) << quality;
  }
}

}  // namespace
}  // namespace mjpegd::test
