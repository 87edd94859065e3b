// The integer reference against the mathematics.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "encoder/jpeg/dct.h"
#include "encoder/jpeg/deringing.h"
#include "encoder/jpeg/huffman.h"
#include "encoder/jpeg/quantizer.h"
#include "encoder/jpeg/source.h"
#include "tests/support/frames.h"
#include "tests/support/quantizers.h"

namespace mjpegd::test {
namespace {

using Block = std::array<int, jpeg::kBlockSize>;

/// T.81 A.3.3, on samples with two fractional bits.
double exact_coefficient(const Block& samples, int index) {
  const auto basis = [](int frequency, int position) {
    return std::cos((2 * position + 1) * frequency * std::numbers::pi / 16) /
           (frequency == 0 ? std::sqrt(8) : 2);
  };
  double sum = 0;
  for (int i = 0; i < jpeg::kBlockSize; ++i)
    sum += (samples[i] / 4.0 - 128) * basis(index / 8, i / 8) * basis(index % 8, i % 8);
  return sum;
}

std::vector<Block> blocks_of(Picture picture) {
  const auto frame = make_frame(format_of("gray", 1024, 8), picture);
  const jpeg::Source source(*frame, Sampling::source);
  std::vector<Block> blocks(128);
  for (int i = 0; i < 128 * 64; ++i) blocks[i / 64][i % 64] = source.sample(0, i / 8, i % 8);
  return blocks;
}

TEST(Dct, IsWithinARoundingOfDoublePrecision) {
  for (const Picture picture : {Picture::scene, Picture::noise, Picture::extremes}) {
    for (const int quality : {1, 50, 90, 100}) {
      const jpeg::Quantizer quantizer = quantizer_at(0, jpeg::scale_for_quality(quality));
      for (const Block& samples : blocks_of(picture)) {
        Block block = samples;
        jpeg::dct(block.data());
        ASSERT_GE(std::ranges::min(block), -32768) << "16-bit lanes would overflow";
        ASSERT_LE(std::ranges::max(block), 32767);
        quantizer(block.data());
        for (int k = 0; k < jpeg::kBlockSize; ++k) {
          const int index = jpeg::kZigzag[k];
          const int step = quantizer.steps[k];

          const double gain = k == 0 ? 1 : 1 + 1.0 / 2048;
          ASSERT_NEAR(block[index] * step, exact_coefficient(samples, index) * gain,
                      step / 2.0 + 0.4);
        }
      }
    }
  }
}

TEST(Deringing, KeepsTheDctWithinSixteenBits) {
  Random random(1);
  int changed = 0;
  for (const Block& extreme : blocks_of(Picture::extremes)) {
    // From each worst case, ever more samples turn white, or black.
    for (const int colour : {0, jpeg::kMaxSample}) {
      for (Block samples = extreme; std::ranges::count(samples, colour) < jpeg::kBlockSize;) {
        samples[between(random, 0, jpeg::kBlockSize - 1)] = colour;
        Block block = samples;
        std::ranges::transform(block, block.begin(),
                               jpeg::Deringer(std::reduce(block.begin(), block.end()), 128));
        changed += block != samples ? 1 : 0;
        jpeg::dct(block.data());
        ASSERT_GE(std::ranges::min(block), -32768);
        ASSERT_LE(std::ranges::max(block), 32767);
      }
    }
  }
  EXPECT_GT(changed, 1000);
}

TEST(Quantizer, DividesRightlyAtEveryScale) {
  for (jpeg::Scale scale = 0; scale <= jpeg::scale_for_quality(1); scale += 1 + scale / 200) {
    const jpeg::Quantizer quantizer = quantizer_at(scale % 2, scale);
    Block white = {1016 * 32};
    quantizer(white.data());
    ASSERT_NEAR(white[0] * quantizer.steps[0], 1016, quantizer.steps[0] / 2.0) << scale;
    for (int k = 1; k < jpeg::kBlockSize; ++k) {
      ASSERT_GE(quantizer.mantissa[jpeg::kZigzag[k]], 1 << 13);
      for (const int marker : {0xC0, 0xC4, 0xD8, 0xD9, 0xDA, 0xDB}) {
        ASSERT_FALSE(quantizer.steps[k - 1] == 0xFF && quantizer.steps[k] == marker) << scale;
      }
    }
  }
}

TEST(Huffman, FittedTablesCodeEveryLegalSymbol) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Random random(seed);
    jpeg::Histogram histogram{};
    for (int seen = seed == 0 ? 0 : between(random, 1, 300); seen > 0; --seen) {
      const int symbol = seen % 9 == 0
                             ? jpeg::dc_symbol(between(random, 0, 11))
                             : jpeg::ac_symbol(between(random, 0, 15), between(random, 1, 10));
      histogram[seen % 2][symbol] = random() >> between(random, 0, 31);
    }
    const auto tables = jpeg::HuffmanTables::fitted_to(histogram);
    for (const auto& [spec, symbols] : {std::pair(tables->dc[0], 12U),
                                        {tables->dc[1], 12U},
                                        {tables->ac[0], 162U},
                                        {tables->ac[1], 162U}}) {
      unsigned codes = 0;
      unsigned space = 0;
      for (int length = 1; length <= 16; ++length) {
        codes += spec.counts[length - 1];
        space += spec.counts[length - 1] << (16 - length);
      }
      ASSERT_EQ(codes, symbols);
      ASSERT_EQ(spec.values.size(), symbols);
      ASSERT_LT(space, 1U << 16) << "the all-ones code is reserved";
    }
    ASSERT_LE(tables->bits_for(histogram), jpeg::HuffmanTables::standard()->bits_for(histogram))
        << seed;
  }
}

}  // namespace
}  // namespace mjpegd::test
