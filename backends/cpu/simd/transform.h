#pragma once

// DCT and quantization, with a block in each 128-bit lane. Needs `Vec`, `Divider` and
// `store_zigzag`.

#include "backends/cpu/simd/transpose.h"
#include "encoder/jpeg/dct.h"
#include "encoder/jpeg/deringing.h"

namespace mjpegd::cpu::MJPEGD_ISA {

/// jpeg::Quantizer, for row `u`.
template <bool DeadZone>
MJPEGD_INLINE Vec quantize(Vec row, const jpeg::Quantizer& quantizer, const Divider& divider,
                           std::size_t u) {
  if (DeadZone) {
    const Vec zone = Vec::broadcast(&quantizer.dead_zone[8 * u]);
    row = row - min(max(row, Vec(0) - zone), zone);
  }
  return divider(row, u);
}

/// jpeg::Deringer.
MJPEGD_INLINE void dering(Rows& rows, Vec most) {
  Vec sum = (rows[0] + rows[1] + (rows[2] + rows[3])) + (rows[4] + rows[5] + (rows[6] + rows[7]));
  // Three such folds leave a block's whole sum in each of its lanes.
  MJPEGD_UNROLL
  for (int i = 0; i < 3; ++i) sum = zip_low(sum, sum) + zip_high(sum, sum);
  const Vec mean = sum >> 6;
  const Vec white(jpeg::kMaxSample);
  const Vec rise = jpeg::overshoot(mean, most);
  const Vec extreme = min(rise, Vec(1)) * white;
  const Vec change = rise - jpeg::overshoot(white - mean, most >> 1);
  MJPEGD_UNROLL
  for (Vec& row : rows) row = add_where_equal(row, extreme, change);
}

/// Blocks in a vector.
constexpr int kGroupBlocks = Vec::kLanes / 8;

/// The groups of blocks that go through each stage together. One group is a long chain of steps
/// that wait for each other, and a second fills those waits. That pays on x86, even where it
/// spills.
constexpr int kGroupsAtOnce = Vec::kLanes > 8 ? 2 : 1;

template <bool DeadZone, bool Dering>
int transform_blocks(Blocks& blocks, int first_slot, int count, const jpeg::Quantizer& quantizer,
                     int predictor, const Prefetch& prefetch) {
  constexpr int kBlocks = kGroupsAtOnce * kGroupBlocks;
  static constexpr std::array<std::int16_t, 8> kDc = {-1};
  const Vec dc_lanes = Vec::broadcast(kDc.data());
  const int large_rows = quantizer.large_rows;
  const Vec overshoot(quantizer.overshoot);
  const Divider divider(quantizer);
  const int fetch_bytes = kBlocks * prefetch.bytes_per_block;
  const std::uint8_t* ahead = prefetch.from;
  std::array<Vec, kGroupsAtOnce> first_rows;
  for (Vec& row : first_rows) row = Vec(predictor);

  for (int slot = first_slot; slot < first_slot + count; slot += kBlocks) {
    for (int i = 0; i < fetch_bytes; i += 64, ahead += 64) __builtin_prefetch(ahead, 0, 2);
    std::int16_t* wide = &blocks.wide[Blocks::offset(slot, 0)];
    std::array<Rows, kGroupsAtOnce> groups;
    MJPEGD_UNROLL
    for (int g = 0; g < kGroupsAtOnce; ++g) {
      MJPEGD_UNROLL
      for (int y = 0; y < 8; ++y)
        groups[g][y] = Vec::load(wide + Blocks::offset(g * kGroupBlocks, y));
      if (Dering) dering(groups[g], overshoot);
      jpeg::dct_pass(groups[g].data());
    }
    MJPEGD_UNROLL
    for (Rows& rows : groups) transpose(rows);
    MJPEGD_UNROLL
    for (Rows& rows : groups) {
      jpeg::dct_pass(rows.data());
      rows[0] = rows[0] - (Vec(jpeg::kLevelShift) & dc_lanes);
    }
    MJPEGD_UNROLL
    for (int u = 0; u < 8; ++u) {
      MJPEGD_UNROLL
      for (Rows& rows : groups) rows[u] = quantize<DeadZone>(rows[u], quantizer, divider, u);
    }

    MJPEGD_UNROLL
    for (int g = 0; g < kGroupsAtOnce; ++g) {
      const Vec previous = first_rows[(g + kGroupsAtOnce - 1) % kGroupsAtOnce];
      first_rows[g] = groups[g][0];
      groups[g][0] = first_rows[g] - (blocks_before(first_rows[g], previous) & dc_lanes);
    }
    // Where a wide store takes two cycles, as on Zen 4, the rows that are left out matter.
    MJPEGD_UNROLL
    for (int u = 0; u < 8; ++u) {
      if (u > 0 && u == large_rows) break;
      MJPEGD_UNROLL
      for (int g = 0; g < kGroupsAtOnce; ++g)
        groups[g][u].store(wide + Blocks::offset(g * kGroupBlocks, u));
    }
    MJPEGD_UNROLL
    for (int g = 0; g < kGroupsAtOnce; ++g) {
      const std::size_t first = slot + g * kGroupBlocks;
      store_zigzag(groups[g], &blocks.narrow[first * jpeg::kBlockSize], &blocks.nonzero[first]);
    }
  }

  alignas(64) std::array<std::int16_t, std::size_t{8} * kBlocks> last;
  MJPEGD_UNROLL
  for (std::size_t g = 0; g < kGroupsAtOnce; ++g) first_rows[g].store(&last[g * Vec::kLanes]);
  return last[static_cast<std::size_t>(count - 1) % kBlocks * 8];
}

inline int transform(Blocks& blocks, int first_slot, int count, const jpeg::Quantizer& quantizer,
                     int predictor, const Prefetch& prefetch) {
  const auto chosen = !quantizer.has_dead_zone  ? transform_blocks<false, false>
                      : quantizer.overshoot > 0 ? transform_blocks<true, true>
                                                : transform_blocks<true, false>;
  return chosen(blocks, first_slot, count, quantizer, predictor, prefetch);
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
