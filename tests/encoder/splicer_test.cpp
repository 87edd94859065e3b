#include "encoder/jpeg/splicer.h"

#include <gtest/gtest.h>

#include "backends/registry.h"
#include "encoder/base/text.h"
#include "tests/support/failure.h"
#include "tests/support/libjpeg.h"

namespace mjpegd::test {
namespace {

using jpeg::Patch;
using Rest = jpeg::Splicer::Rest;

Result<std::string> spliced(const std::string& bytes, std::span<const Patch> patches, Rest rest) {
  static jpeg::Splicer splicer(decode_kernels(), stuffing_kernel());
  BufferPool buffers(0);
  const auto jpeg = TRY(jpeg::BaselineJpeg::read(bytes));
  const Packet packet = TRY(splicer.splice(jpeg, patches, rest, buffers, Priority::stream));
  return std::string(text_of(packet.bytes));
}

bool overlaps(const Patch& patch, Point corner, Size size) {
  return corner.x < patch.corner.x + patch.size.width && patch.corner.x < corner.x + size.width &&
         corner.y < patch.corner.y + patch.size.height && patch.corner.y < corner.y + size.height;
}

TEST(Splicer, KeepsEveryOtherBlockAndGivesLibjpegNoCauseToWarn) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const JpegKind kind = JpegKind::random(random, {260, 140});
    SCOPED_TRACE(concat("seed ", seed, ": ", kind.description()));
    const auto [width, height] = kind.size;
    const auto canvas = make_frame(format_of("gray", width, height), Picture::text, seed);
    std::vector<Patch> patches(between(random, 1, 3));
    for (Patch& patch : patches) {
      patch = {{between(random, 0, width - 1), between(random, 0, height - 1) / 2},
               {between(random, 1, 90), between(random, 1, 40)},
               random() % 2 == 0 ? canvas->bytes.data() : nullptr,
               canvas->layout.planes[0].stride};
    }
    const std::string bytes = libjpeg_encode(kind, seed);
    const Result<std::string> edited =
        spliced(bytes, patches, seed % 2 == 0 ? Rest::checked : Rest::unread);
    ASSERT_TRUE(edited) << edited.error().message;
    const std::optional<Coefficients> after = libjpeg_coefficients(*edited);
    ASSERT_TRUE(after);

    const Coefficients before = *libjpeg_coefficients(bytes);
    const jpeg::BaselineJpeg jpeg = *jpeg::BaselineJpeg::read(bytes);
    for (int c = 0; c < jpeg.count(); ++c) {
      const Size block = {8 * jpeg.subsampling(c).width, 8 * jpeg.subsampling(c).height};
      const int across = divide_up(width, block.width);
      for (int i = 0; i < std::ssize(before[c]); ++i) {
        const Point corner = {i / 64 % across * block.width, i / 64 / across * block.height};
        if (before[c][i] == (*after)[c][i]) continue;
        ASSERT_TRUE(std::ranges::any_of(
            patches, [&](const Patch& one) { return overlaps(one, corner, block); }));
      }
    }
    if (kind.quality < 95) continue;
    const Bytes luma = *libjpeg_pixels(*edited, /*grey=*/true);
    const Patch& top = patches.back();
    for (int i = 0; i < width * height; ++i) {
      if (!overlaps(top, {i % width, i / width}, {1, 1})) continue;
      ASSERT_NEAR(luma[i],
                  top.levels == nullptr ? 0 : top.levels[i / width * top.stride + i % width], 16);
    }
  }
}

TEST(Splicer, APictureThatIsWhollyMaskedKeepsNothingOfWhatItShowed) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    Random random(seed);
    JpegKind kind = JpegKind::random(random, {70, 70});
    kind.fitted_tables = false;
    SCOPED_TRACE(concat("seed ", seed, ": ", kind.description()));
    const int half = kind.size.width / 2;
    const std::array<Patch, 2> halves = {{{{}, {half, kind.size.height}}, {{half, 0}, kind.size}}};
    const std::string one = *spliced(libjpeg_encode(kind, seed), halves, Rest::checked);
    kind.picture = Picture::noise;
    EXPECT_TRUE(one == *spliced(libjpeg_encode(kind, seed + 1), halves, Rest::checked));
  }
}

TEST(Splicer, AMaskNoticesDamageBelowItAndTextDoesNotLook) {
  std::string bytes = libjpeg_encode({.size = {320, 240}});
  bytes.erase(bytes.size() * 3 / 4, bytes.size() / 8);
  const std::array<Patch, 1> corner = {{{{}, {20, 20}}}};
  EXPECT_TRUE(fails_with(spliced(bytes, corner, Rest::checked), Error::Code::bad_frame, "a JPEG"));
  EXPECT_TRUE(spliced(bytes, corner, Rest::unread));
}

}  // namespace
}  // namespace mjpegd::test
