#pragma once

// The values and places of sixteen tokens at a time, for simd/batched_scatter.h. Needs `Vec`.

namespace mjpegd::cpu::MJPEGD_ISA {

struct TokenLanes {
  Vec low_bits;  ///< The last 16 bits of each symbol.
  Vec fields;    ///< Each one's size, and above that its state.
};

MJPEGD_INLINE TokenLanes load_tokens(const jpeg::Token* tokens) {
  // The lower half of each vector gets the first eight tokens, and the upper half the others.
  const auto pair = [tokens](int first) {
    return _mm256_castsi256_ps(
        _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(tokens + first + 8),
                            reinterpret_cast<const __m128i*>(tokens + first)));
  };
  std::array<Vec, 2> low_bits;
  std::array<Vec, 2> fields;
  MJPEGD_UNROLL
  for (int i = 0; i < 2; ++i) {
    const __m256 a = pair(4 * i);
    const __m256 b = pair(4 * i + 2);
    const __m256i all = _mm256_castps_si256(_mm256_shuffle_ps(a, b, 0b10'00'10'00));
    const __m256i bits = _mm256_castps_si256(_mm256_shuffle_ps(a, b, 0b11'01'11'01));
    const __m256i spare =
        _mm256_and_si256(_mm256_sub_epi32(_mm256_setzero_si256(), all), _mm256_set1_epi32(31));
    low_bits[i].v = _mm256_and_si256(_mm256_srlv_epi32(bits, spare), _mm256_set1_epi32(0xFFFF));
    fields[i].v = _mm256_srli_epi32(all, jpeg::Token::kSizeShift);
  }
  return {Vec(_mm256_packus_epi32(low_bits[0].v, low_bits[1].v)),
          Vec(_mm256_packus_epi32(fields[0].v, fields[1].v))};
}

MJPEGD_INLINE Vec values_of(const TokenLanes& tokens) {
  static constexpr auto kOnes =
      tabulate<std::uint8_t, 16>([](int size) { return (1 << std::min(size, 8)) - 1; });
  // The high byte looks up the size less eight, and gets zero where that is negative.
  const Vec sizes = (tokens.fields & Vec(15)) * Vec(0x0101) - Vec(0x0800);
  const Vec ones(_mm256_shuffle_epi8(Vec::broadcast(kOnes.data()).v, sizes.v));
  const Vec low = tokens.low_bits & ones;
  return low - Vec(_mm256_andnot_si256(_mm256_cmpgt_epi16(low.v, (ones >> 1).v), ones.v));
}

/// kZigzag of each lane. A shuffle has 16 entries, so each quarter of the table corrects the last.
MJPEGD_INLINE Vec zigzag_of(Vec k) {
  static constexpr auto kCorrections = tabulate<std::uint8_t, jpeg::kBlockSize>(
      [](int i) { return jpeg::kZigzag[i] ^ (i < 16 ? 0 : jpeg::kZigzag[i - 16]); });
  Vec place(0);
  k = k + Vec(0xC000);  // A negative byte looks up nothing.
  MJPEGD_UNROLL
  for (std::size_t first = 0; first < jpeg::kBlockSize; first += 16, k = k - Vec(16))
    place = place ^ Vec(_mm256_shuffle_epi8(Vec::broadcast(&kCorrections[first]).v, k.v));
  return place;
}

/// Stores a value and a place for each of a vector's worth of tokens, and moves `block` past them.
/// It says how many come before the first that is no code, or whose block is at `end`.
MJPEGD_INLINE int place_tokens(const jpeg::Token* tokens, Vec& block, int end, std::int16_t* values,
                               std::uint16_t* places) {
  const TokenLanes lanes = load_tokens(tokens);
  const Vec passed = min(lanes.fields >> 4 & Vec(127), Vec(jpeg::kBlockSize));
  // A token's block follows from how many of the tokens before it have ended theirs.
  const Vec steps = passed & Vec(jpeg::kBlockSize);
  Vec sums = steps + Vec(_mm256_slli_si256(steps.v, 2));
  sums = sums + Vec(_mm256_slli_si256(sums.v, 4));
  sums = sums + Vec(_mm256_slli_si256(sums.v, 8));
  const Vec halves(_mm256_shuffle_epi8(sums.v, Vec(0x0F0E).v));
  const Vec swapped(_mm256_permute2x128_si256(halves.v, halves.v, 1));
  const Vec blocks = block + sums - steps + Vec(_mm256_blend_epi32(swapped.v, Vec(0).v, 0x0F));
  block = block + halves + swapped;

  values_of(lanes).store(values);
  (blocks + zigzag_of(passed - Vec(1))).store(places);
  const __m256i stops =
      _mm256_or_si256(equal(passed, Vec(0)).v, _mm256_cmpgt_epi16(blocks.v, Vec(end - 1).v));
  return std::countr_zero(static_cast<std::uint32_t>(_mm256_movemask_epi8(stops))) / 2;
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
