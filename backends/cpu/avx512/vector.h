#pragma once

namespace mjpegd::cpu::MJPEGD_ISA {

/// Thirty-two 16-bit lanes: a row of four blocks. avx2/vector.h describes the operations.
struct Vec {
  static constexpr int kLanes = 32;
  __m512i v;

  Vec() = default;
  MJPEGD_INLINE explicit Vec(__m512i lanes) : v(lanes) {}
  MJPEGD_INLINE explicit Vec(int value) : v(_mm512_set1_epi16(static_cast<std::int16_t>(value))) {}

  MJPEGD_INLINE static Vec load(const void* from) { return Vec(_mm512_loadu_si512(from)); }
  MJPEGD_INLINE static Vec load_bytes(const std::uint8_t* from) {
    return Vec(_mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
  }
  MJPEGD_INLINE static Vec broadcast(const void* from) {
    return Vec(_mm512_broadcast_i32x4(_mm_loadu_si128(static_cast<const __m128i*>(from))));
  }
  MJPEGD_INLINE static Vec load_blocks(const std::int16_t* from, const std::uint16_t* starts) {
    const auto* second = reinterpret_cast<const __m128i*>(from + starts[1]);
    const auto* third = reinterpret_cast<const __m128i*>(from + starts[2]);
    const auto* fourth = reinterpret_cast<const __m128i*>(from + starts[3]);
    __m512i all = _mm512_inserti32x4(broadcast(from + starts[0]).v, _mm_loadu_si128(second), 1);
    all = _mm512_inserti32x4(all, _mm_loadu_si128(third), 2);
    return Vec(_mm512_inserti32x4(all, _mm_loadu_si128(fourth), 3));
  }
  MJPEGD_INLINE void store(void* to) const { _mm512_storeu_si512(to, v); }
  MJPEGD_INLINE void store_bytes(std::uint8_t* to) const {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm512_cvtusepi16_epi8(v));
  }
  MJPEGD_INLINE void store_low_half(void* to) const {
    _mm256_storeu_si256(static_cast<__m256i*>(to), _mm512_castsi512_si256(v));
  }
  MJPEGD_INLINE void store_in_sixteens(std::int16_t* to, int gap) const {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm512_castsi512_si256(v));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + gap), _mm512_extracti64x4_epi64(v, 1));
  }
  MJPEGD_INLINE void store_doubled(std::int16_t* to) const {
    static constexpr auto kTwice = tabulate<std::int16_t, 2 * kLanes>([](int i) { return i / 2; });
    Vec(_mm512_permutexvar_epi16(load(kTwice.data()).v, v)).store(to);
    Vec(_mm512_permutexvar_epi16(load(&kTwice[kLanes]).v, v)).store(to + kLanes);
  }
};

using Rows = std::array<Vec, 8>;

MJPEGD_INLINE Vec operator+(Vec a, Vec b) { return Vec(_mm512_add_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec operator-(Vec a, Vec b) { return Vec(_mm512_sub_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec operator&(Vec a, Vec b) { return Vec(_mm512_and_si512(a.v, b.v)); }
MJPEGD_INLINE Vec operator^(Vec a, Vec b) { return Vec(_mm512_xor_si512(a.v, b.v)); }
MJPEGD_INLINE Vec operator<<(Vec a, int bits) { return Vec(_mm512_slli_epi16(a.v, bits)); }
MJPEGD_INLINE Vec operator>>(Vec a, int bits) { return Vec(_mm512_srli_epi16(a.v, bits)); }
MJPEGD_INLINE Vec min(Vec a, Vec b) { return Vec(_mm512_min_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec max(Vec a, Vec b) { return Vec(_mm512_max_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec operator*(Vec a, Vec b) { return Vec(_mm512_mullo_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec add_saturated(Vec a, Vec b) { return Vec(_mm512_adds_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec subtract_saturated(Vec a, Vec b) { return Vec(_mm512_subs_epu16(a.v, b.v)); }
MJPEGD_INLINE Vec add_bytes(Vec a, Vec b) { return Vec(_mm512_add_epi8(a.v, b.v)); }
MJPEGD_INLINE Vec subtract_bytes(Vec a, Vec b) { return Vec(_mm512_sub_epi8(a.v, b.v)); }
MJPEGD_INLINE Vec byte_magnitudes(Vec a) { return Vec(_mm512_abs_epi8(a.v)); }
MJPEGD_INLINE Vec with_byte_signs(Vec a, Vec signs) {
  return Vec(_mm512_mask_sub_epi8(a.v, _mm512_movepi8_mask(signs.v), Vec(0).v, a.v));
}
MJPEGD_INLINE Vec look_up(const ByteTable& table, Vec indices) {
  return Vec(_mm512_shuffle_epi8(Vec::broadcast(&table).v, (indices + Vec(0x7070)).v));
}
MJPEGD_INLINE Vec add_where_equal(Vec a, Vec b, Vec c) {
  return Vec(_mm512_mask_add_epi16(a.v, _mm512_cmpeq_epi16_mask(a.v, b.v), a.v, c.v));
}
MJPEGD_INLINE Vec multiply_high(Vec a, Vec b) { return Vec(_mm512_mulhi_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec multiply_rounded(Vec a, Vec b) { return Vec(_mm512_mulhrs_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec multiply_rounded(Vec a, int b) { return multiply_rounded(a, Vec(b)); }
MJPEGD_INLINE Vec average(Vec a, Vec b) { return Vec(_mm512_avg_epu16(a.v, b.v)); }

MJPEGD_INLINE Vec average_pairs(Vec a, Vec b) {
  static constexpr auto kEven = tabulate<std::int16_t, Vec::kLanes>([](int i) { return 2 * i; });
  const Vec even = Vec::load(kEven.data());
  return average(Vec(_mm512_permutex2var_epi16(a.v, even.v, b.v)),
                 Vec(_mm512_permutex2var_epi16(a.v, (even + Vec(1)).v, b.v)));
}

MJPEGD_INLINE Vec zip_low(Vec a, Vec b) { return Vec(_mm512_unpacklo_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec zip_high(Vec a, Vec b) { return Vec(_mm512_unpackhi_epi16(a.v, b.v)); }
MJPEGD_INLINE void store_samples(Vec a, Vec b, std::uint8_t* to_a, std::uint8_t* to_b) {
  static constexpr std::array<std::int64_t, 8> kApart = {0, 2, 4, 6, 1, 3, 5, 7};
  const Vec packed = Vec(_mm512_packs_epi16(a.v, b.v)) ^ Vec(0x8080);
  const __m512i bytes = _mm512_permutexvar_epi64(Vec::load(kApart.data()).v, packed.v);
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to_a), _mm512_castsi512_si256(bytes));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to_b), _mm512_extracti64x4_epi64(bytes, 1));
}
MJPEGD_INLINE Vec blocks_before(Vec now, Vec before) {
  return Vec(_mm512_alignr_epi64(now.v, before.v, 6));
}

MJPEGD_INLINE __m512i every_byte(int value) { return _mm512_set1_epi8(static_cast<char>(value)); }

template <int Step>
class Gather {
 public:
  MJPEGD_INLINE Gather(int offset, bool deep) : wanted_(deep ? ~0ULL : 0xAAAA'AAAA'AAAA'AAAA) {
    static constexpr auto kShallow =
        tabulate<std::uint8_t, 64>([](int i) { return place(i, false); });
    static constexpr auto kDeep = tabulate<std::uint8_t, 64>([](int i) { return place(i, true); });
    order_ = _mm512_add_epi8(Vec::load((deep ? kDeep : kShallow).data()).v, every_byte(offset));
  }

  MJPEGD_INLINE Vec operator()(const std::uint8_t* from) const {
    if (Step == 1) {
      const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
      return Vec(_mm512_maskz_permutexvar_epi8(wanted_, order_, _mm512_castsi256_si512(bytes)));
    }
    if (Step == 2) return Vec(_mm512_maskz_permutexvar_epi8(wanted_, order_, Vec::load(from).v));
    return Vec(_mm512_maskz_permutex2var_epi8(wanted_, Vec::load(from).v, order_,
                                              Vec::load(from + kSecondLoad).v));
  }

 private:
  /// The last 16 samples may come from a second load, which ends where they do.
  static constexpr int kSecondLoad = Vec::kLanes * Step - 64;

  static constexpr int place(int i, bool deep) {
    return gathered_byte(i, Step, deep) + (Step > 2 && i >= 32 ? 64 - kSecondLoad : 0);
  }

  __m512i order_;
  __mmask64 wanted_;
};

/// Stores four blocks as Blocks::narrow and Blocks::nonzero have them.
MJPEGD_INLINE void store_zigzag(const Rows& rows, std::int8_t* narrow, std::uint64_t* nonzero) {
  // Two blocks at a time are sorted out of two vectors: one has their rows 0 to 3, the other 4
  // to 7.
  static constexpr auto kOrder = tabulate<std::uint8_t, 128>([](int i) {
    const int index = jpeg::kZigzag[i % 64];
    return index / 16 * 32 + i / 64 * 16 + index % 16;
  });
  // Every DC is at least zero, so bit 0 of `nonzero` is always set.
  static constexpr auto kLeastKept = tabulate<std::uint8_t, 64>([](int i) { return i > 0; });
  std::array<Vec, 4> pairs;
  MJPEGD_UNROLL
  for (std::size_t i = 0; i < 4; ++i)
    pairs[i].v = _mm512_packs_epi16(rows[2 * i].v, rows[2 * i + 1].v);
  const std::array<Vec, 4> halves = {Vec(_mm512_shuffle_i64x2(pairs[0].v, pairs[1].v, 0x44)),
                                     Vec(_mm512_shuffle_i64x2(pairs[2].v, pairs[3].v, 0x44)),
                                     Vec(_mm512_shuffle_i64x2(pairs[0].v, pairs[1].v, 0xEE)),
                                     Vec(_mm512_shuffle_i64x2(pairs[2].v, pairs[3].v, 0xEE))};
  MJPEGD_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    const __m512i order = Vec::load(&kOrder[i % 2 * 64]).v;
    const __m512i block =
        _mm512_permutex2var_epi8(halves[i / 2 * 2].v, order, halves[i / 2 * 2 + 1].v);
    Vec(block).store(narrow + 64 * i);
    nonzero[i] = _mm512_cmpge_epu8_mask(block, Vec::load(kLeastKept.data()).v);
  }
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
