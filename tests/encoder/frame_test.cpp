#include <gtest/gtest.h>

#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

std::size_t bytes_of(std::string_view pixels, int width, int height, int stride = 0,
                     int plane_height = 0) {
  const auto layout = lay_out({find_pixel_format(pixels), width, height, stride, plane_height});
  return layout ? layout->bytes : 0;
}

TEST(Layout, RoundsChromaUp) {
  EXPECT_EQ(bytes_of("i420", 1, 1), 3U);
  EXPECT_EQ(bytes_of("nv12", 5, 3), 15U + 2 * 6);
  EXPECT_EQ(bytes_of("yuyv", 5, 3), 3U * 12);
  EXPECT_EQ(bytes_of("i411", 5, 3), 15U + 2 * 2 * 3);
  EXPECT_EQ(bytes_of("P010", 5, 3), 30U + 2 * 12);
  EXPECT_EQ(bytes_of("yuv444p16le", kMaxSide, kMaxSide), std::size_t{6} << 28);
}

TEST(Layout, PadsChromaInProportion) {
  EXPECT_EQ(bytes_of("i420", 854, 470, 864, 480), 864U * 480 * 3 / 2);
  EXPECT_EQ(bytes_of("nv12", 854, 470, 864, 480), 864U * 480 * 3 / 2);
}

TEST(Layout, RefusesImpossibleSizes) {
  EXPECT_EQ(bytes_of("i420", 0, 16), 0U);
  EXPECT_EQ(bytes_of("i420", 16, kMaxSide + 1), 0U);
  EXPECT_EQ(bytes_of("rgb24", 16, 16, 47), 0U);
  EXPECT_EQ(bytes_of("i420", 16, 16, kMaxStride + 1), 0U);
  EXPECT_EQ(bytes_of("i420", 16, 16, 0, 15), 0U);
}

TEST(Layout, PaddingDoesNotChangeTheBytes) {
  for (const PixelFormat& pixels : pixel_formats()) {
    const FrameFormat tight = {&pixels, 83, 21};
    const FrameFormat padded = {&pixels, 83, 21, 352, 32};
    EXPECT_EQ(reference_outcome(make_frame(padded, Picture::scene)),
              reference_outcome(make_frame(tight, Picture::scene)))
        << pixels.name;
  }
}

TEST(FramePool, ReusesItsBuffersAndMayGoFirst) {
  const FrameFormat format = format_of("i420", 64, 64);
  auto pool = std::make_unique<FramePool>(format, *lay_out(format), 2);
  (*pool->acquire())->bytes[0] = 7;
  const auto again = *pool->acquire();
  EXPECT_EQ((*pool->acquire())->bytes[0], 0);
  pool.reset();
  EXPECT_EQ(again->bytes[0], 7);
}

}  // namespace
}  // namespace mjpegd::test
