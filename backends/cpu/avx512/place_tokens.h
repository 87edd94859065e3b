#pragma once

// avx2/place_tokens.h for thirty-two tokens at a time. Needs `Vec`.

namespace mjpegd::cpu::MJPEGD_ISA {

/// For sixteen tokens, the last 16 bits of the symbol, and after them its size and its state.
MJPEGD_INLINE __m512i load_token_words(const jpeg::Token* tokens) {
  static constexpr auto kEven = tabulate<std::int32_t, 16>([](int i) { return 2 * i; });
  std::array<Vec, 2> eights;
  MJPEGD_UNROLL
  for (std::size_t i = 0; i < 2; ++i) {
    // A token's lowest bits are its length, so to rotate it by itself brings its symbol down.
    const __m512i all = Vec::load(tokens + 8 * i).v;
    eights[i].v = _mm512_mask_blend_epi16(0x2222'2222, _mm512_rolv_epi64(all, all),
                                          _mm512_slli_epi64(all, 16 - jpeg::Token::kSizeShift));
  }
  return _mm512_permutex2var_epi32(eights[0].v, Vec::load(kEven.data()).v, eights[1].v);
}

MJPEGD_INLINE int place_tokens(const jpeg::Token* tokens, Vec& block, int end, std::int16_t* values,
                               std::uint16_t* places) {
  static constexpr auto kLaneNumbers = tabulate<std::int16_t, Vec::kLanes>([](int i) { return i; });
  static constexpr auto kPlaces =
      tabulate<std::int16_t, jpeg::kBlockSize>([](int k) { return jpeg::kZigzag[k]; });
  const Vec lane = Vec::load(kLaneNumbers.data());
  const __m512i first = load_token_words(tokens);
  const __m512i second = load_token_words(tokens + 16);
  const Vec low_bits(_mm512_permutex2var_epi16(first, (lane + lane).v, second));
  const Vec fields(_mm512_permutex2var_epi16(first, (lane + lane + Vec(1)).v, second));

  const Vec ones = Vec(_mm512_sllv_epi16(Vec(1).v, (fields & Vec(15)).v)) - Vec(1);
  const Vec low = low_bits & ones;
  const std::uint32_t negative = _mm512_cmpge_epi16_mask((ones >> 1).v, low.v);
  (low - Vec(_mm512_maskz_mov_epi16(negative, ones.v))).store(values);

  const Vec passed = min(fields >> 4 & Vec(127), Vec(jpeg::kBlockSize));
  const Vec steps = passed & Vec(jpeg::kBlockSize);
  Vec sums = steps;
  MJPEGD_UNROLL
  for (int back = 1; back < Vec::kLanes; back *= 2)
    sums = sums + Vec(_mm512_maskz_permutexvar_epi16(~0U << back, (lane - Vec(back)).v, sums.v));
  const Vec blocks = block + sums - steps;
  block = block + Vec(_mm512_permutexvar_epi16(Vec(Vec::kLanes - 1).v, sums.v));
  const Vec within(_mm512_permutex2var_epi16(Vec::load(kPlaces.data()).v, (passed - Vec(1)).v,
                                             Vec::load(&kPlaces[Vec::kLanes]).v));
  (blocks + within).store(places);

  const std::uint32_t stops =
      _mm512_cmpge_epi16_mask(Vec(0).v, passed.v) | _mm512_cmpge_epi16_mask(blocks.v, Vec(end).v);
  return std::countr_zero(stops);
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
