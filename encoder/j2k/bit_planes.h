#pragma once

#include "encoder/j2k/bits.h"
#include "encoder/steps/step.h"

namespace mjpegd::j2k {

inline constexpr int kStripes = kBlockSide / 4;
inline constexpr int kStripeWords = kBlockSide / 16;

/// Quantizes towards zero, to at most `planes` bits.
MJPEGD_SHARED std::int32_t quantized(float coefficient, float scale, int planes) {
  const auto most = static_cast<float>(((1U << planes) - 1) & ~(((1U << planes) - 1) >> 24));
  const float value = coefficient * scale;
  return static_cast<std::int32_t>(value > most ? most : value < -most ? -most : value);
}

/// A block as words. Plane 0 has the signs, and plane p + 1 bit p of the magnitudes.
struct BitPlanes {
  std::array<std::array<Word, std::size_t{kStripes} * kStripeWords>, 32> words;
  std::array<std::uint32_t, kStripes> used;  ///< A bit for each plane in which a stripe has any.

  /// Floats are multiplied by `scale`, and may then have `planes` bits.
  MJPEGD_SHARED void slice_stripe(const Block& block, int stripe, float scale, int planes) {
    std::array<std::array<std::int32_t, kBlockSide>, 4> rows;
    const int width = block.width;
    std::uint32_t all = 0;
    MJPEGD_ROLLED
    for (int r = 0; r < 4; ++r) {
      std::int32_t* row = rows[r].data();
      const int y = 4 * stripe + r;
      if (y >= block.height || width < kBlockSide) rows[r] = {};
      if (y >= block.height) continue;
      const std::uint8_t* in = block.samples + y * block.stride;
      if (scale == 0) {
        for (int x = 0; x < width; ++x) row[x] = reinterpret_cast<const std::int32_t*>(in)[x];
      } else {
        for (int x = 0; x < width; ++x)
          row[x] = quantized(reinterpret_cast<const float*>(in)[x], scale, planes);
      }
      for (int x = 0; x < kBlockSide; ++x) {
        const auto sign = static_cast<std::uint32_t>(row[x]) >> 31;
        const std::uint32_t bits =
            static_cast<std::uint32_t>(row[x] < 0 ? -row[x] : row[x]) << 1 | sign;
        row[x] = static_cast<std::int32_t>(bits);
        all |= bits;
      }
    }
    used[stripe] = all;

    for (int first = 0; first < bits_in(all); first += 8) {
      std::array<std::array<Word, kStripeWords>, 8> bytes;
      MJPEGD_ROLLED
      for (int r = 0; r < 4; ++r) {
        auto* even = reinterpret_cast<std::uint8_t*>(bytes[r].data());
        auto* odd = reinterpret_cast<std::uint8_t*>(bytes[4 + r].data());
        for (int x = 0; x < kBlockSide / 2; ++x) {
          even[x] = static_cast<std::uint8_t>(rows[r][2 * x] >> first);
          odd[x] = static_cast<std::uint8_t>(rows[r][2 * x + 1] >> first);
        }
      }
      for (int w = 0; w < kStripeWords; ++w) {
        std::array<Word, 8> eight;
        MJPEGD_UNROLL
        for (int i = 0; i < 8; ++i) eight[i] = bytes[i][w];
        transpose(eight);
        MJPEGD_UNROLL
        for (int i = 0; i < 8; ++i) words[first + i][stripe * kStripeWords + w] = eight[i];
      }
    }
  }

  /// Makes a stripe's words valid in the first `count` planes.
  MJPEGD_SHARED void fill_stripe(int stripe, int count) {
    for (int plane = bits_in(used[stripe]); plane < count; ++plane) {
      for (int w = 0; w < kStripeWords; ++w) words[plane][stripe * kStripeWords + w] = 0;
    }
  }
};

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const SurveyBlocks& step, Area area) {
  team.each(1, [&](int /*only*/) {
    const Block block = step.blocks[area.x];
    // Neighbours mostly add to the same count and would stall on it, so there are four histograms.
    std::array<Magnitudes, 4> counts{};
    std::array<std::int32_t, kBlockSide> row;
    for (int y = 0; y < block.height; y += 4) {
      const auto* in = reinterpret_cast<const float*>(block.samples + y * block.stride);
      for (int x = 0; x < block.width; ++x)
        row[x] = quantized(in[x] < 0 ? -in[x] : in[x], block.per_step, block.most_planes);
      for (int x = 0; x < block.width; ++x) ++counts[x % 4][31 - leading_zeros(2 * row[x] + 1)];
    }
    for (int bits = 0; bits <= kMaxPlanes; ++bits)
      step.magnitudes[area.x][bits] =
          counts[0][bits] + counts[1][bits] + counts[2][bits] + counts[3][bits];
  });
}

}  // namespace mjpegd::j2k
