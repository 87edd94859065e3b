// Each instruction set decodes to the reference's pixels, and fails where that does.

#include "encoder/base/text.h"
#include "encoder/jpeg/decoder.h"
#include "tests/encoder/instruction_sets.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

class SamePixels : public EachInstructionSet {};

/// Format 4 is the luma plane, and the lower ones are the orders of RGB.
Bytes decoded_by(const jpeg::DecodeKernels& kernels, const jpeg::BaselineJpeg& jpeg, int format,
                 int shrink) {
  const Size size = jpeg.plane_size(0, shrink);
  const auto frame = guarded_frame(format_of(format == 4  ? "gray"
                                             : format < 2 ? "rgb24"
                                                          : "rgba",
                                             size.width, size.height),
                                   shrink != 2);
  const jpeg::OutputRows rows = {frame->bytes.data(), frame->layout.planes[0].stride};
  jpeg::Decoder decoder(kernels);
  const Result<> whole =
      format == 4 ? decoder.to_planes(jpeg, {rows}, shrink)
                  : decoder.to_rgb(jpeg, static_cast<jpeg::RgbOrder>(format), rows, shrink);
  const std::span<const std::uint8_t> bytes =
      whole ? frame->bytes : bytes_of(whole.error().message);
  return {bytes.begin(), bytes.end()};
}

TEST_P(SamePixels, ForWholeAndDamagedJpegs) {
  int compared = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Case given = random_case(seed, 300, 60);
    SCOPED_TRACE(given.description);
    Bytes bytes = reference_outcome(given.frame, given.settings);
    Random random(seed);
    // Damage gives coefficients that no picture has, at which sums must wrap alike.
    if (seed % 3 == 0) bytes[bytes.size() - 3 - random() % (bytes.size() / 4)] ^= 1 << random() % 8;
    const Result<jpeg::BaselineJpeg> jpeg = jpeg::BaselineJpeg::read(text_of(bytes));
    if (!jpeg) continue;
    const int format = between(random, 0, 4);
    const int shrink = 1 << std::max(between(random, -1, 3), 0);
    ASSERT_EQ(decoded_by(*kernels().decoding, *jpeg, format, shrink),
              decoded_by(cpu::kScalarDecoding, *jpeg, format, shrink));
    ++compared;
  }
  EXPECT_GT(compared, 40);
}

INSTANTIATE_TEST_SUITE_P(, SamePixels, vector_sets(), testing::PrintToStringParamName());

}  // namespace
}  // namespace mjpegd::test
