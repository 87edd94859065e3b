#pragma once

namespace mjpegd::cpu::MJPEGD_ISA {

/// Sixteen 16-bit lanes: a row of two blocks.
struct Vec {
  static constexpr int kLanes = 16;
  __m256i v;

  Vec() = default;
  MJPEGD_INLINE explicit Vec(__m256i lanes) : v(lanes) {}
  MJPEGD_INLINE explicit Vec(int value) : v(_mm256_set1_epi16(static_cast<std::int16_t>(value))) {}

  MJPEGD_INLINE static Vec load(const void* from) {
    return Vec(_mm256_loadu_si256(static_cast<const __m256i*>(from)));
  }
  /// A byte for each lane.
  MJPEGD_INLINE static Vec load_bytes(const std::uint8_t* from) {
    return Vec(_mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
  }
  /// The same 16 bytes for each block.
  MJPEGD_INLINE static Vec broadcast(const void* from) {
    return Vec(_mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(from))));
  }
  /// Eight values for each block, from where its entry in `starts` says.
  MJPEGD_INLINE static Vec load_blocks(const std::int16_t* from, const std::uint16_t* starts) {
    return Vec(_mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(from + starts[1]),
                                   reinterpret_cast<const __m128i*>(from + starts[0])));
  }
  MJPEGD_INLINE void store(void* to) const { _mm256_storeu_si256(static_cast<__m256i*>(to), v); }
  /// Each block starts `gap` bytes after the one before.
  MJPEGD_INLINE void store_blocks(void* to, std::ptrdiff_t gap) const {
    _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(static_cast<char*>(to) + gap),
                         static_cast<__m128i*>(to), v);
  }
  /// Each lane as a byte, saturated.
  MJPEGD_INLINE void store_bytes(std::uint8_t* to) const {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                     _mm_packus_epi16(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1)));
  }
  /// Each 16 lanes start `gap` places after the 16 before.
  MJPEGD_INLINE void store_in_sixteens(std::int16_t* to, int /*gap*/) const { store(to); }
  /// Each lane twice.
  MJPEGD_INLINE void store_doubled(std::int16_t* to) const {
    const __m256i quarters = _mm256_permute4x64_epi64(v, 0b11'01'10'00);
    Vec(_mm256_unpacklo_epi16(quarters, quarters)).store(to);
    Vec(_mm256_unpackhi_epi16(quarters, quarters)).store(to + kLanes);
  }
};

using Rows = std::array<Vec, 8>;

MJPEGD_INLINE Vec operator+(Vec a, Vec b) { return Vec(_mm256_add_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec operator-(Vec a, Vec b) { return Vec(_mm256_sub_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec operator*(Vec a, Vec b) { return Vec(_mm256_mullo_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec operator&(Vec a, Vec b) { return Vec(_mm256_and_si256(a.v, b.v)); }
MJPEGD_INLINE Vec operator|(Vec a, Vec b) { return Vec(_mm256_or_si256(a.v, b.v)); }
MJPEGD_INLINE Vec operator^(Vec a, Vec b) { return Vec(_mm256_xor_si256(a.v, b.v)); }
MJPEGD_INLINE Vec operator<<(Vec a, int bits) { return Vec(_mm256_slli_epi16(a.v, bits)); }
/// Unsigned, as are the averages.
MJPEGD_INLINE Vec operator>>(Vec a, int bits) { return Vec(_mm256_srli_epi16(a.v, bits)); }
MJPEGD_INLINE Vec min(Vec a, Vec b) { return Vec(_mm256_min_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec max(Vec a, Vec b) { return Vec(_mm256_max_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec add_saturated(Vec a, Vec b) { return Vec(_mm256_adds_epi16(a.v, b.v)); }
/// Unsigned.
MJPEGD_INLINE Vec subtract_saturated(Vec a, Vec b) { return Vec(_mm256_subs_epu16(a.v, b.v)); }
MJPEGD_INLINE Vec add_bytes(Vec a, Vec b) { return Vec(_mm256_add_epi8(a.v, b.v)); }
MJPEGD_INLINE Vec subtract_bytes(Vec a, Vec b) { return Vec(_mm256_sub_epi8(a.v, b.v)); }
MJPEGD_INLINE Vec byte_magnitudes(Vec a) { return Vec(_mm256_abs_epi8(a.v)); }
MJPEGD_INLINE Vec with_byte_signs(Vec a, Vec signs) { return Vec(_mm256_sign_epi8(a.v, signs.v)); }
/// The sum of each lane's unsigned bytes, with a weight below 128 for each.
MJPEGD_INLINE Vec weigh_bytes(Vec a, int low, int high) {
  return Vec(_mm256_maddubs_epi16(a.v, Vec(high << 8 | low).v));
}
MJPEGD_INLINE Vec look_up(const ByteTable& table, Vec indices) {
  return Vec(_mm256_shuffle_epi8(Vec::broadcast(&table).v, (indices + Vec(0x7070)).v));
}
MJPEGD_INLINE Vec equal(Vec a, Vec b) { return Vec(_mm256_cmpeq_epi16(a.v, b.v)); }
/// Adds `c` to the lanes of `a` that equal those of `b`.
MJPEGD_INLINE Vec add_where_equal(Vec a, Vec b, Vec c) { return a + (equal(a, b) & c); }
MJPEGD_INLINE Vec select(Vec mask, Vec yes, Vec no) {
  return Vec(_mm256_blendv_epi8(no.v, yes.v, mask.v));
}
MJPEGD_INLINE Vec multiply_high(Vec a, Vec b) { return Vec(_mm256_mulhi_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec multiply_rounded(Vec a, Vec b) { return Vec(_mm256_mulhrs_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec multiply_rounded(Vec a, int b) { return multiply_rounded(a, Vec(b)); }
MJPEGD_INLINE Vec average(Vec a, Vec b) { return Vec(_mm256_avg_epu16(a.v, b.v)); }

/// The averages of neighbouring lanes, of `a` and then of `b`.
MJPEGD_INLINE Vec average_pairs(Vec a, Vec b) {
  const __m256i of_a = _mm256_srli_epi32(_mm256_avg_epu16(a.v, _mm256_slli_epi32(a.v, 16)), 16);
  const __m256i of_b = _mm256_srli_epi32(_mm256_avg_epu16(b.v, _mm256_slli_epi32(b.v, 16)), 16);
  return Vec(_mm256_permute4x64_epi64(_mm256_packus_epi32(of_a, of_b), 0b11'01'10'00));
}

// Within each block.
MJPEGD_INLINE Vec zip_low(Vec a, Vec b) { return Vec(_mm256_unpacklo_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec zip_high(Vec a, Vec b) { return Vec(_mm256_unpackhi_epi16(a.v, b.v)); }
MJPEGD_INLINE Vec zip_low_bytes(Vec a, Vec b) { return Vec(_mm256_unpacklo_epi8(a.v, b.v)); }
MJPEGD_INLINE Vec zip_high_bytes(Vec a, Vec b) { return Vec(_mm256_unpackhi_epi8(a.v, b.v)); }
/// The lanes of `a` and then of `b` as bytes, saturated.
MJPEGD_INLINE Vec pack_bytes(Vec a, Vec b) { return Vec(_mm256_packus_epi16(a.v, b.v)); }

/// Stores each lane plus 128 as a byte, saturated. The packing is signed, so no sum can wrap.
MJPEGD_INLINE void store_samples(Vec a, Vec b, std::uint8_t* to_a, std::uint8_t* to_b) {
  const __m256i bytes = _mm256_xor_si256(_mm256_packs_epi16(a.v, b.v), _mm256_set1_epi8(-128));
  _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(to_b), reinterpret_cast<__m128i*>(to_a),
                       _mm256_permute4x64_epi64(bytes, 0b11'01'10'00));
}

/// Stores a pixel of three saturated bytes for each lane. A fourth byte is 255.
template <int Bytes>
MJPEGD_INLINE void store_pixels(Vec first, Vec second, Vec third, std::uint8_t* to) {
  const Vec front = pack_bytes(first, second);
  const Vec back = pack_bytes(third, Vec(255));
  // Which byte of `front`, or from 16 on of `back`, is each byte of a block's pixels.
  static constexpr auto kOrders = tabulate<std::uint8_t, 64>([](int i) {
    const int source = i % 32 % Bytes * 8 + i % 32 / Bytes % 8;
    return source / 16 == i / 32 ? source % 16 : kNoByte;
  });
  std::array<Vec, 2> parts;
  MJPEGD_UNROLL
  for (std::size_t i = 0; i < 2; ++i)
    parts[i].v =
        _mm256_or_si256(_mm256_shuffle_epi8(front.v, Vec::broadcast(&kOrders[16 * i]).v),
                        _mm256_shuffle_epi8(back.v, Vec::broadcast(&kOrders[32 + 16 * i]).v));
  parts[0].store_blocks(to, std::ptrdiff_t{8} * Bytes);
  if (Bytes == 4) return parts[1].store_blocks(to + 16, 32);
  _mm_storel_epi64(reinterpret_cast<__m128i*>(to + 16), _mm256_castsi256_si128(parts[1].v));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(to + 40), _mm256_extracti128_si256(parts[1].v, 1));
}

/// For each block of `now`, the block before it. The first takes the last of `before`.
MJPEGD_INLINE Vec blocks_before(Vec now, Vec before) {
  return Vec(_mm256_permute2x128_si256(before.v, now.v, 0x21));
}

/// Of a byte.
MJPEGD_INLINE std::size_t bit_count(std::size_t byte) { return std::popcount(byte); }

/// A bit for each byte that is FF.
MJPEGD_INLINE std::uint32_t full_bytes(Vec a) {
  return static_cast<std::uint32_t>(
      _mm256_movemask_epi8(_mm256_cmpeq_epi8(a.v, _mm256_set1_epi8(-1))));
}

/// A bit for each byte that is not zero.
MJPEGD_INLINE std::uint32_t nonzero_bytes(std::uint64_t word) {
  const __m128i bytes = _mm_cvtsi64_si128(static_cast<std::int64_t>(word));
  return static_cast<std::uint32_t>(_mm_movemask_epi8(_mm_adds_epu8(bytes, _mm_set1_epi8(0x7F))));
}

/// Sixteen bytes.
struct Row {
  __m128i v;

  MJPEGD_INLINE static Row load(const void* from) {
    return {_mm_loadu_si128(static_cast<const __m128i*>(from))};
  }
  MJPEGD_INLINE static Row load_half(const void* from) {
    return {_mm_loadl_epi64(static_cast<const __m128i*>(from))};
  }
  /// Eight bytes of each, in turn.
  MJPEGD_INLINE static Row zip(const void* a, const void* b) {
    return {_mm_unpacklo_epi8(load_half(a).v, load_half(b).v)};
  }
  [[nodiscard]] MJPEGD_INLINE Row shuffled(Row order) const {
    return {_mm_shuffle_epi8(v, order.v)};
  }
  MJPEGD_INLINE void store(void* to) const { _mm_storeu_si128(static_cast<__m128i*>(to), v); }
};

/// Reads a sample from every `Step` bytes, scaled to 16 bits, and no byte beyond those.
template <int Step>
class Gather {
 public:
  MJPEGD_INLINE Gather(int offset, bool deep) {
    static constexpr auto kShallow =
        tabulate<std::uint8_t, 32>([](int i) { return gathered_byte(i, Step, false); });
    static constexpr auto kDeep =
        tabulate<std::uint8_t, 32>([](int i) { return gathered_byte(i, Step, true); });
    const std::uint8_t* bytes = (deep ? kDeep : kShallow).data();
    order_ = (Step == 1 ? Vec::load(bytes) : Vec::broadcast(bytes)).v;
    order_ = _mm256_add_epi8(order_, _mm256_set1_epi8(static_cast<char>(offset)));
    // A block's last four samples come from a second load, which ends where its samples do.
    if (Step > 2)
      order_ = _mm256_subs_epu8(order_, _mm256_bslli_epi128(_mm256_set1_epi8(kSecondLoad), 8));
    if (Step > 2 && !deep) order_ = _mm256_or_si256(order_, Vec(kNoByte).v);
  }

  MJPEGD_INLINE Vec operator()(const std::uint8_t* from) const {
    if (Step == 1) return Vec(_mm256_shuffle_epi8(Vec::broadcast(from).v, order_));
    if (Step == 2) return Vec(_mm256_shuffle_epi8(Vec::load(from).v, order_));
    return Vec(_mm256_blend_epi32(from_both_blocks(from), from_both_blocks(from + kSecondLoad),
                                  0b1100'1100));
  }

 private:
  static constexpr int kSecondLoad = 8 * Step - 16;

  [[nodiscard]] MJPEGD_INLINE __m256i from_both_blocks(const std::uint8_t* from) const {
    const __m256i bytes =
        _mm256_set_m128i(Row::load(from + std::size_t{8} * Step).v, Row::load(from).v);
    return _mm256_shuffle_epi8(bytes, order_);
  }

  __m256i order_;
};

}  // namespace mjpegd::cpu::MJPEGD_ISA
