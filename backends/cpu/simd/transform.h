#pragma once

// DCT and quantization, with a block in each 128-bit lane. Needs `Vec` and `store_zigzag`.

#include "encoder/jpeg/dct.h"

namespace mjpegd::cpu::MJPEGD_ISA {

/// Transposes each lane's 8x8 block, in three rounds of perfect shuffles.
MJPEGD_INLINE void transpose(Rows& rows) {
  MJPEGD_UNROLL
  for (int round = 0; round < 3; ++round) {
    const Rows in = rows;
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < 4; ++i) {
      rows[2 * i] = zip_low(in[i], in[i + 4]);
      rows[2 * i + 1] = zip_high(in[i], in[i + 4]);
    }
  }
}

/// jpeg::Quantizer, for the eight coefficients from `index`.
template <bool DeadZone>
MJPEGD_INLINE Vec quantize(Vec row, const jpeg::Quantizer& quantizer, int index) {
  if (DeadZone) {
    const Vec zone = Vec::broadcast(&quantizer.dead_zone[index]);
    row = row - min(max(row, Vec(0) - zone), zone);
  }
  return multiply_rounded(multiply_high(row, Vec::broadcast(&quantizer.mantissa[index])),
                          Vec::broadcast(&quantizer.power_of_two[index]));
}

template <bool DeadZone>
int transform_blocks(Blocks& blocks, int first_slot, int count, const jpeg::Quantizer& quantizer,
                     int predictor, Prefetch prefetch) {
  constexpr int kBlocks = Vec::kLanes / 8;
  static constexpr std::array<std::int16_t, 8> kDc = {-1};
  const Vec dc_lanes = Vec::broadcast(kDc.data());
  Vec previous(predictor);

  for (int slot = first_slot; slot < first_slot + count; slot += kBlocks) {
    for (int i = 0; i < kBlocks * prefetch.bytes_per_block; i += 64, prefetch.from += 64)
      __builtin_prefetch(prefetch.from, 0, 2);
    std::int16_t* wide = &blocks.wide[Blocks::offset(slot, 0)];
    Rows rows;
    MJPEGD_UNROLL
    for (int y = 0; y < 8; ++y) rows[y] = Vec::load(wide + Blocks::offset(0, y));
    jpeg::dct_pass(rows.data());
    transpose(rows);
    jpeg::dct_pass(rows.data());
    rows[0] = rows[0] - (Vec(jpeg::kLevelShift) & dc_lanes);
    MJPEGD_UNROLL
    for (int u = 0; u < 8; ++u) rows[u] = quantize<DeadZone>(rows[u], quantizer, 8 * u);

    const Vec first_row = rows[0];
    rows[0] = first_row - (blocks_before(first_row, previous) & dc_lanes);
    previous = first_row;
    MJPEGD_UNROLL
    for (int u = 0; u < 8; ++u) rows[u].store(wide + Blocks::offset(0, u));
    store_zigzag(rows, &blocks.narrow[static_cast<std::size_t>(slot) * jpeg::kBlockSize],
                 &blocks.nonzero[slot]);
  }

  alignas(64) std::array<std::int16_t, Vec::kLanes> last;
  previous.store(last.data());
  return last[static_cast<std::size_t>(count - 1) % kBlocks * 8];
}

inline int transform(Blocks& blocks, int first_slot, int count, const jpeg::Quantizer& quantizer,
                     int predictor, Prefetch prefetch) {
  return quantizer.has_dead_zone
             ? transform_blocks<true>(blocks, first_slot, count, quantizer, predictor, prefetch)
             : transform_blocks<false>(blocks, first_slot, count, quantizer, predictor, prefetch);
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
