#pragma once

namespace mjpegd::cpu::MJPEGD_ISA {

/// Eight 16-bit lanes: a row of one block. avx2/vector.h describes the operations.
struct Vec {
  static constexpr int kLanes = 8;
  uint16x8_t v;

  Vec() = default;
  MJPEGD_INLINE explicit Vec(uint16x8_t lanes) : v(lanes) {}
  MJPEGD_INLINE explicit Vec(int16x8_t lanes) : v(vreinterpretq_u16_s16(lanes)) {}
  MJPEGD_INLINE explicit Vec(uint8x16_t bytes) : v(vreinterpretq_u16_u8(bytes)) {}
  MJPEGD_INLINE explicit Vec(int value) : v(vdupq_n_u16(static_cast<std::uint16_t>(value))) {}

  [[nodiscard]] MJPEGD_INLINE int16x8_t with_sign() const { return vreinterpretq_s16_u16(v); }
  [[nodiscard]] MJPEGD_INLINE uint8x16_t bytes() const { return vreinterpretq_u8_u16(v); }

  MJPEGD_INLINE static Vec load(const void* from) {
    return Vec(vld1q_u8(static_cast<const std::uint8_t*>(from)));
  }
  MJPEGD_INLINE static Vec load_bytes(const std::uint8_t* from) {
    return Vec(vmovl_u8(vld1_u8(from)));
  }
  MJPEGD_INLINE static Vec broadcast(const void* from) { return load(from); }
  MJPEGD_INLINE static Vec load_blocks(const std::int16_t* from, const std::uint16_t* starts) {
    return load(from + starts[0]);
  }
  MJPEGD_INLINE void store(void* to) const { vst1q_u8(static_cast<std::uint8_t*>(to), bytes()); }
  MJPEGD_INLINE void store_blocks(void* to, std::ptrdiff_t /*gap*/) const { store(to); }
  MJPEGD_INLINE void store_bytes(std::uint8_t* to) const { vst1_u8(to, vqmovn_u16(v)); }
  MJPEGD_INLINE void store_in_sixteens(std::int16_t* to, int /*gap*/) const { store(to); }
  MJPEGD_INLINE void store_doubled(std::int16_t* to) const {
    Vec(vzip1q_u16(v, v)).store(to);
    Vec(vzip2q_u16(v, v)).store(to + kLanes);
  }

  // As a Row.
  MJPEGD_INLINE static Vec load_half(const void* from) {
    return Vec(vcombine_u8(vld1_u8(static_cast<const std::uint8_t*>(from)), vdup_n_u8(0)));
  }
  MJPEGD_INLINE static Vec zip(const void* a, const void* b) {
    return Vec(vzip1q_u8(load_half(a).bytes(), load_half(b).bytes()));
  }
  [[nodiscard]] MJPEGD_INLINE Vec shuffled(Vec order) const {
    return Vec(vqtbl1q_u8(bytes(), order.bytes()));
  }
};

using Row = Vec;
using Rows = std::array<Vec, 8>;

MJPEGD_INLINE Vec operator+(Vec a, Vec b) { return Vec(vaddq_u16(a.v, b.v)); }
MJPEGD_INLINE Vec operator-(Vec a, Vec b) { return Vec(vsubq_u16(a.v, b.v)); }
MJPEGD_INLINE Vec operator*(Vec a, Vec b) { return Vec(vmulq_u16(a.v, b.v)); }
MJPEGD_INLINE Vec operator&(Vec a, Vec b) { return Vec(vandq_u16(a.v, b.v)); }
MJPEGD_INLINE Vec operator|(Vec a, Vec b) { return Vec(vorrq_u16(a.v, b.v)); }
MJPEGD_INLINE Vec operator^(Vec a, Vec b) { return Vec(veorq_u16(a.v, b.v)); }
MJPEGD_INLINE Vec operator<<(Vec a, int bits) { return Vec(vshlq_u16(a.v, Vec(bits).with_sign())); }
MJPEGD_INLINE Vec operator>>(Vec a, int bits) { return a << -bits; }
MJPEGD_INLINE Vec min(Vec a, Vec b) { return Vec(vminq_s16(a.with_sign(), b.with_sign())); }
MJPEGD_INLINE Vec max(Vec a, Vec b) { return Vec(vmaxq_s16(a.with_sign(), b.with_sign())); }
MJPEGD_INLINE Vec add_saturated(Vec a, Vec b) {
  return Vec(vqaddq_s16(a.with_sign(), b.with_sign()));
}
MJPEGD_INLINE Vec subtract_saturated(Vec a, Vec b) { return Vec(vqsubq_u16(a.v, b.v)); }
MJPEGD_INLINE Vec add_bytes(Vec a, Vec b) { return Vec(vaddq_u8(a.bytes(), b.bytes())); }
MJPEGD_INLINE Vec subtract_bytes(Vec a, Vec b) { return Vec(vsubq_u8(a.bytes(), b.bytes())); }
MJPEGD_INLINE Vec byte_magnitudes(Vec a) {
  return Vec(vreinterpretq_u8_s8(vabsq_s8(vreinterpretq_s8_u16(a.v))));
}
MJPEGD_INLINE Vec with_byte_signs(Vec a, Vec signs) {
  const Vec negative(vcltzq_s8(vreinterpretq_s8_u16(signs.v)));
  return subtract_bytes(a ^ negative, negative);
}
MJPEGD_INLINE Vec weigh_bytes(Vec a, int low, int high) {
  return (a & Vec(0xFF)) * Vec(low) + (a >> 8) * Vec(high);
}
MJPEGD_INLINE Vec look_up(const ByteTable& table, Vec index) {
  return Vec::load(&table).shuffled(index);
}
MJPEGD_INLINE Vec equal(Vec a, Vec b) { return Vec(vceqq_u16(a.v, b.v)); }
MJPEGD_INLINE Vec add_where_equal(Vec a, Vec b, Vec c) { return a + (equal(a, b) & c); }
MJPEGD_INLINE Vec select(Vec mask, Vec yes, Vec no) { return Vec(vbslq_u16(mask.v, yes.v, no.v)); }
MJPEGD_INLINE Vec multiply_high(Vec a, Vec b) {
  return Vec(vshrq_n_s16(vqdmulhq_s16(a.with_sign(), b.with_sign()), 1));
}
MJPEGD_INLINE Vec multiply_rounded(Vec a, Vec b) {
  return Vec(vqrdmulhq_s16(a.with_sign(), b.with_sign()));
}
MJPEGD_INLINE Vec multiply_rounded(Vec a, int b) { return multiply_rounded(a, Vec(b)); }
MJPEGD_INLINE Vec average(Vec a, Vec b) { return Vec(vrhaddq_u16(a.v, b.v)); }
MJPEGD_INLINE Vec average_pairs(Vec a, Vec b) {
  return average(Vec(vuzp1q_u16(a.v, b.v)), Vec(vuzp2q_u16(a.v, b.v)));
}
MJPEGD_INLINE Vec zip_low(Vec a, Vec b) { return Vec(vzip1q_u16(a.v, b.v)); }
MJPEGD_INLINE Vec zip_high(Vec a, Vec b) { return Vec(vzip2q_u16(a.v, b.v)); }
MJPEGD_INLINE Vec zip_low_bytes(Vec a, Vec b) { return Vec(vzip1q_u8(a.bytes(), b.bytes())); }
MJPEGD_INLINE Vec zip_high_bytes(Vec a, Vec b) { return Vec(vzip2q_u8(a.bytes(), b.bytes())); }
MJPEGD_INLINE Vec pack_bytes(Vec a, Vec b) { return Vec(vqmovn_high_u16(vqmovn_u16(a.v), b.v)); }
MJPEGD_INLINE void store_samples(Vec a, Vec b, std::uint8_t* to_a, std::uint8_t* to_b) {
  const int8x16_t packed = vqmovn_high_s16(vqmovn_s16(a.with_sign()), b.with_sign());
  const uint8x16_t bytes = veorq_u8(vreinterpretq_u8_s8(packed), vdupq_n_u8(0x80));
  vst1_u8(to_a, vget_low_u8(bytes));
  vst1_u8(to_b, vget_high_u8(bytes));
}
template <int Bytes>
MJPEGD_INLINE void store_pixels(Vec first, Vec second, Vec third, std::uint8_t* to) {
  const uint8x8x4_t bytes = {{vqmovun_s16(first.with_sign()), vqmovun_s16(second.with_sign()),
                              vqmovun_s16(third.with_sign()), vdup_n_u8(255)}};
  if (Bytes == 4) vst4_u8(to, bytes);
  if (Bytes == 3) vst3_u8(to, (uint8x8x3_t{{bytes.val[0], bytes.val[1], bytes.val[2]}}));
}
MJPEGD_INLINE Vec blocks_before(Vec /*now*/, Vec before) { return before; }

/// As simd/divider.h. NEON's high product is doubled, and a rounding shift undoes that and divides
/// at once. It also runs beside the multiplier, which is the limit on a Cortex-A72.
class Divider {
 public:
  MJPEGD_INLINE explicit Divider(const jpeg::Quantizer& quantizer) : quantizer_(quantizer) {
    MJPEGD_UNROLL
    for (std::size_t u = 0; u < 8; ++u)
      shifts_[u] = Vec(-1) - Vec(vclzq_u16(Vec::load(&quantizer.power_of_two[8 * u]).v));
  }

  MJPEGD_INLINE Vec operator()(Vec row, std::size_t u) const {
    const Vec mantissa = Vec::load(&quantizer_.mantissa[8 * u]);
    return Vec(
        vrshlq_s16(vqdmulhq_s16(row.with_sign(), mantissa.with_sign()), shifts_[u].with_sign()));
  }

 private:
  const jpeg::Quantizer& quantizer_;
  Rows shifts_;
};

/// Of a byte. Arm's own count would go to a vector register and back.
MJPEGD_INLINE std::size_t bit_count(std::size_t byte) {
  static constexpr auto kCounts =
      tabulate<std::uint8_t, 256>([](unsigned i) { return std::popcount(i); });
  return kCounts[byte];
}

/// Leaves each set byte its own bit of a mask, so that adding eight neighbours gives that mask.
MJPEGD_INLINE uint8x16_t own_bits(uint8x16_t set) {
  return vandq_u8(set, vreinterpretq_u8_u64(vdupq_n_u64(0x8040'2010'0804'0201)));
}

MJPEGD_INLINE std::uint32_t full_bytes(Vec a) {
  const uint8x16_t bits = own_bits(vceqq_u8(a.bytes(), vdupq_n_u8(0xFF)));
  return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
}

MJPEGD_INLINE std::uint32_t nonzero_bytes(std::uint64_t word) {
  constexpr std::uint64_t kLowBits = 0x7F7F'7F7F'7F7F'7F7F;
  const std::uint64_t top_bits = (((word & kLowBits) + kLowBits) | word) & ~kLowBits;
  return static_cast<std::uint32_t>(top_bits * 0x0002'0408'1020'4081 >> 56);
}

template <int Step>
class Gather {
 public:
  MJPEGD_INLINE Gather(int offset, bool deep) {
    static constexpr auto kShallow =
        tabulate<std::uint8_t, 16>([](int i) { return gathered_byte(i, Step, false); });
    static constexpr auto kDeep =
        tabulate<std::uint8_t, 16>([](int i) { return gathered_byte(i, Step, true); });
    order_ = Vec::load((deep ? kDeep : kShallow).data()) + Vec(offset * 0x0101);
  }

  MJPEGD_INLINE Vec operator()(const std::uint8_t* from) const {
    if (Step == 1) return Vec(vshll_n_u8(vld1_u8(from), 8));
    if (Step == 2) return Vec::load(from).shuffled(order_);
    return Vec(vqtbl2q_u8({{vld1q_u8(from), vld1q_u8(from + 16)}}, order_.bytes()));
  }

 private:
  Vec order_;
};

/// Stores a block as Blocks::narrow and Blocks::nonzero have it.
MJPEGD_INLINE void store_zigzag(const Rows& rows, std::int8_t* narrow, std::uint64_t* nonzero) {
  int8x16x4_t block;
  MJPEGD_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    block.val[i] =
        vqmovn_high_s16(vqmovn_s16(rows[2 * i].with_sign()), rows[2 * i + 1].with_sign());
  }
  uint8x16x4_t bits;
  MJPEGD_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    const int8x16_t quarter = vqtbl4q_s8(block, vld1q_u8(&jpeg::kZigzag[16 * i]));
    vst1q_s8(narrow + 16 * i, quarter);
    bits.val[i] = own_bits(vtstq_s8(quarter, quarter));
  }
  const uint8x16_t nibbles =
      vpaddq_u8(vpaddq_u8(bits.val[0], bits.val[1]), vpaddq_u8(bits.val[2], bits.val[3]));
  *nonzero = vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(nibbles, nibbles)), 0) | 1;
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
