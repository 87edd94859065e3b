#include <gtest/gtest.h>

#include "library/mjpegd.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

using DecoderHandle = std::unique_ptr<mjpegd_decoder, decltype(&mjpegd_decoder_destroy)>;

DecoderHandle opened(const Bytes& jpeg, int threads) {
  DecoderHandle decoder(mjpegd_decoder_create(threads), mjpegd_decoder_destroy);
  mjpegd_jpeg header{};
  EXPECT_EQ(mjpegd_decoder_open(decoder.get(), jpeg.data(), jpeg.size(), 1, &header), 0);
  return decoder;
}

TEST(LibraryDecoder, ThreadsAndStridesChangeNoPixel) {
  constexpr std::size_t kRow = std::size_t{3} * 1000;
  constexpr std::size_t kStride = kRow + 7;
  constexpr std::size_t kRows = 700;
  const Bytes jpeg = reference_outcome(make_frame(format_of("i420", 1000, kRows), Picture::scene));
  Bytes tight(kRow * kRows);
  Bytes padded(kStride * (kRows - 1) + kRow, 0xAB);
  const mjpegd_output to_tight = {tight.data(), tight.size(), 0};
  const mjpegd_output to_padded = {padded.data(), padded.size(), kStride};
  ASSERT_EQ(mjpegd_decode(opened(jpeg, 1).get(), "rgb24", &to_tight, 1), 0);
  ASSERT_EQ(mjpegd_decode(opened(jpeg, 3).get(), "rgb24", &to_padded, 1), 0);

  Bytes expected(padded.size(), 0xAB);
  for (std::size_t y = 0; y < kRows; ++y)
    std::copy_n(&tight[y * kRow], kRow, &expected[y * kStride]);
  EXPECT_TRUE(padded == expected);
}

TEST(LibraryDecoder, MistakesAreNamedAndDoNoHarm) {
  const Bytes jpeg = reference_outcome(make_frame(format_of("i420", 16, 16), Picture::noise));
  const DecoderHandle decoder = opened(jpeg, 1);
  Bytes pixels(256);
  const auto refusal = [&](const char* format, const mjpegd_output& output) {
    return mjpegd_decode(decoder.get(), format, &output, 1) == 0 ? "" : mjpegd_last_error();
  };
  const auto says = [](std::string_view message, std::string_view part) {
    return message.find(part) != std::string_view::npos;
  };
  const mjpegd_output whole = {pixels.data(), 256, 0};
  EXPECT_PRED2(says, refusal("gray", {pixels.data(), 255, 0}), "16 rows of 16 bytes");
  EXPECT_PRED2(says, refusal("gray", {pixels.data(), 256, 15}), "too small");
  EXPECT_PRED2(says, refusal("gray", {pixels.data(), 256, SIZE_MAX}), "too small");
  EXPECT_PRED2(says, refusal("planes", whole), "give 3");
  EXPECT_PRED2(says, refusal("nv12", whole), "give rgb24");
  EXPECT_PRED2(says, refusal(nullptr, whole), "NULL");
  EXPECT_STREQ(refusal("gray", whole), "");

  mjpegd_jpeg header{};
  EXPECT_LT(mjpegd_decoder_open(decoder.get(), jpeg.data(), 100, 1, &header), 0);
  EXPECT_PRED2(says, refusal("gray", whole), "no JPEG is open");
  EXPECT_EQ(mjpegd_decoder_create(0), nullptr);
}

}  // namespace
}  // namespace mjpegd::test
