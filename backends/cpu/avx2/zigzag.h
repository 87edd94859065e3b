#pragma once

namespace mjpegd::cpu::MJPEGD_ISA {

/// Entry [quarter][pair] takes what a quarter of the zigzag scan needs from a pair of rows.
alignas(32) inline constexpr auto kZigzagShuffles = tabulate<std::uint8_t, 4 * 4 * 32>([](int i) {
  const int index = jpeg::kZigzag[i / 128 * 16 + i % 16];
  return index / 16 == i / 32 % 4 ? index % 16 : kNoByte;
});

/// Stores two blocks as Blocks::narrow and Blocks::nonzero have them.
MJPEGD_INLINE void store_zigzag(const Rows& rows, std::int8_t* narrow, std::uint64_t* nonzero) {
  std::array<Vec, 4> pairs;
  MJPEGD_UNROLL
  for (std::size_t i = 0; i < 4; ++i)
    pairs[i].v = _mm256_packs_epi16(rows[2 * i].v, rows[2 * i + 1].v);

  std::array<Vec, 4> quarters;
  MJPEGD_UNROLL
  for (std::size_t quarter = 0; quarter < 4; ++quarter) {
    quarters[quarter] = Vec(0);
    // The scan's first quarter reaches no further than row 5, and its last starts at row 2.
    MJPEGD_UNROLL
    for (std::size_t pair = 0; pair < 4; ++pair) {
      if (quarter + pair == 3 && quarter % 3 == 0) continue;
      const Vec order = Vec::load(&kZigzagShuffles[128 * quarter + 32 * pair]);
      quarters[quarter] = quarters[quarter] ^ Vec(_mm256_shuffle_epi8(pairs[pair].v, order.v));
    }
  }

  const std::array<Vec, 4> halves = {
      Vec(_mm256_permute2x128_si256(quarters[0].v, quarters[1].v, 0x20)),
      Vec(_mm256_permute2x128_si256(quarters[2].v, quarters[3].v, 0x20)),
      Vec(_mm256_permute2x128_si256(quarters[0].v, quarters[1].v, 0x31)),
      Vec(_mm256_permute2x128_si256(quarters[2].v, quarters[3].v, 0x31))};
  MJPEGD_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    halves[i].store(narrow + 32 * i);
    const int zeros = _mm256_movemask_epi8(_mm256_cmpeq_epi8(halves[i].v, _mm256_setzero_si256()));
    const std::uint32_t bits = ~static_cast<std::uint32_t>(zeros) | (i % 2 == 0 ? 1 : 0);
    std::memcpy(reinterpret_cast<char*>(nonzero) + 4 * i, &bits, sizeof bits);
  }
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
