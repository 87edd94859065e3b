#pragma once

// The inverse DCT, with a block in each 128-bit lane. Needs `Vec` and `store_samples`.

#include "backends/cpu/simd/transpose.h"
#include "encoder/jpeg/idct.h"

namespace mjpegd::cpu::MJPEGD_ISA {

template <int Shrink>
void inverse_blocks(const jpeg::BlockRow& row) {
  constexpr int kBlocks = Vec::kLanes / 8;
  constexpr int kSide = 8 / Shrink;
  const auto [coefficients, starts, count, dequantizer, shrink, out, stride] = row;
  for (std::ptrdiff_t first = 0; first < count; first += kBlocks) {
    Rows rows;
    MJPEGD_UNROLL
    for (std::size_t u = 0; u < 8; ++u) {
      const Vec stepped = Vec::load_blocks(coefficients + 8 * u, starts + first) *
                          Vec::broadcast(&dequantizer.steps[8 * u]);
      rows[u] = multiply_rounded(stepped, Vec::broadcast(&jpeg::kIdctScale[8 * u]));
    }
    jpeg::shrinking_idct_pass<Shrink>(rows.data());
    transpose(rows);
    jpeg::shrinking_idct_pass<Shrink>(rows.data());

    // Of a shrunk block's eight columns, only the first ones count.
    std::array<std::uint8_t, std::size_t{Vec::kLanes} * kSide> wide;
    std::uint8_t* const to = Shrink == 1 ? out + 8 * first : wide.data();
    const std::size_t gap = Shrink == 1 ? stride : Vec::kLanes;
    MJPEGD_UNROLL
    for (std::size_t y = 0; y < kSide; y += 2) {
      constexpr int kToLevels = 32768 >> jpeg::kIdctFractionBits;
      store_samples(multiply_rounded(rows[y], kToLevels), multiply_rounded(rows[y + 1], kToLevels),
                    to + y * gap, to + (y + 1) * gap);
    }
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < (Shrink == 1 ? 0 : kSide * kBlocks); ++i)
      std::memcpy(out + i / kBlocks * stride + (first + i % kBlocks) * kSide, &wide[8 * i], kSide);
  }
}

inline void inverse(const jpeg::BlockRow& row) {
  (row.shrink == 1   ? inverse_blocks<1>
   : row.shrink == 2 ? inverse_blocks<2>
                     : inverse_blocks<4>)(row);
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
