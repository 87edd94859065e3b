// The decoder against libjpeg.

#include <gtest/gtest.h>

#include "backends/cpu/kernels.h"
#include "backends/registry.h"
#include "encoder/base/text.h"
#include "tests/support/failure.h"
#include "tests/support/libjpeg.h"

namespace mjpegd::test {
namespace {

using jpeg::BaselineJpeg;

Bytes decode_pixels(const BaselineJpeg& jpeg, bool grey, int shrink,
                    WorkerPool* workers = nullptr) {
  const Size size = jpeg.plane_size(0, shrink);
  const std::size_t stride = std::size_t{grey ? 1U : 3U} * size.width;
  Bytes pixels(stride * size.height);
  static jpeg::Decoder decoder(decode_kernels());
  EXPECT_TRUE(
      grey ? decoder.to_planes(jpeg, {{{pixels.data(), stride}}}, shrink, workers)
           : decoder.to_rgb(jpeg, jpeg::RgbOrder::rgb, {pixels.data(), stride}, shrink, workers));
  return pixels;
}

TEST(Decoder, ReadsTheCoefficientsThatLibjpegReads) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const JpegKind kind =
        JpegKind::random(random, seed % 10 == 0 ? Size{900, 500} : Size{200, 120});
    SCOPED_TRACE(concat("seed ", seed, ": ", kind.description()));
    const std::string bytes = libjpeg_encode(kind, seed);
    const auto& kernels = seed % 4 == 1 ? cpu::kScalarDecoding : decode_kernels();
    const Result<Coefficients> ours = read_coefficients(kernels, *BaselineJpeg::read(bytes));
    ASSERT_TRUE(ours) << ours.error().message;
    ASSERT_TRUE(*ours == libjpeg_coefficients(bytes));
  }
}

TEST(Decoder, GivesLibjpegsPixelsAtEverySize) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const JpegKind kind = JpegKind::random(random, {150, 60});
    const int shrink = 1 << std::max(between(random, -2, 3), 0);
    SCOPED_TRACE(concat("seed ", seed, ": ", kind.description(), ", shrink ", shrink));
    const std::string bytes = libjpeg_encode(kind, seed);
    for (const bool grey : {true, false}) {
      const Bytes ours = decode_pixels(*BaselineJpeg::read(bytes), grey, shrink);
      const Bytes theirs = *libjpeg_pixels(bytes, grey, shrink);
      ASSERT_EQ(ours.size(), theirs.size());
      std::size_t sum = 0;
      for (std::size_t i = 0; i < ours.size(); ++i) {
        ASSERT_LE(std::abs(ours[i] - theirs[i]), grey ? 2 : 6) << "at " << i;
        sum += std::abs(ours[i] - theirs[i]);
      }
      EXPECT_LE(sum, ours.size());
    }
  }
}

TEST(Decoder, WorkersThatShareAFrameGiveTheSamePixels) {
  const auto backend = std::move(*make_backend({.name = "cpu", .threads = 3}));
  const std::string bytes = libjpeg_encode({.size = {1100, 700}});
  const BaselineJpeg jpeg = *BaselineJpeg::read(bytes);
  EXPECT_TRUE(decode_pixels(jpeg, false, 1, &backend->workers()) == decode_pixels(jpeg, false, 1));
}

TEST(Decoder, FailsOnTheDamageThatLibjpegWarnsOf) {
  int refused = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const JpegKind kind = JpegKind::random(random, {160, 90});
    SCOPED_TRACE(concat("seed ", seed, ": ", kind.description()));
    std::string bytes = libjpeg_encode(kind, seed);
    const std::size_t coded = BaselineJpeg::read(bytes)->coded.size() - 2;
    const std::size_t at = bytes.size() - 3 - random() % coded;
    if (seed % 2 == 0)
      bytes.erase(at, std::min<std::size_t>(1 + random() % 50, bytes.size() - 2 - at));
    if (seed % 2 == 1) bytes[at] = static_cast<char>(random() % 255);
    const Result<BaselineJpeg> jpeg = BaselineJpeg::read(bytes);
    const Result<Coefficients> ours =
        jpeg ? read_coefficients(decode_kernels(), *jpeg) : jpeg.error();
    const std::optional<Coefficients> theirs = libjpeg_coefficients(bytes, /*lenient=*/true);
    refused += ours ? 0 : 1;
    if (ours && theirs) {
      ASSERT_TRUE(*ours == *theirs);
    } else if (jpeg && theirs) {
      // Where it is fastest, libjpeg takes bits that are no code for a zero, and does not warn.
      ASSERT_TRUE(fails_with(ours, Error::Code::bad_frame, "no code"));
    } else {
      ASSERT_FALSE(ours && bytes.ends_with(jpeg->coded) && jpeg->coded.size() > coded - 50);
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(Decoder, NamesTheKindsThatItDoesNotTake) {
  const std::string progressive = libjpeg_encode({.size = {16, 16}, .progressive = true});
  EXPECT_TRUE(fails_with(BaselineJpeg::read(progressive), Error::Code::unavailable, "progressive"));
  const std::string thirds = libjpeg_encode({.size = {16, 16}, .luma_blocks = {3, 1}});
  EXPECT_TRUE(fails_with(BaselineJpeg::read(thirds), Error::Code::unavailable, "sampling"));
  EXPECT_TRUE(fails_with(BaselineJpeg::read("GIF89a"), Error::Code::bad_frame, "start"));
}

TEST(Decoder, RefusesAHugeSizeThatItsBytesCouldNotFill) {
  std::string bytes = libjpeg_encode({.size = {16, 16}});
  bytes.replace(bytes.find("\xFF\xC0") + 5, 4, "\xFF\xF0\xFF\xF0");
  EXPECT_TRUE(fails_with(BaselineJpeg::read(bytes), Error::Code::bad_frame, "lost"));
}

}  // namespace
}  // namespace mjpegd::test
