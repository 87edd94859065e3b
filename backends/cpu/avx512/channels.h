#pragma once

// Takes packed RGB apart. avx2/channels.h describes the operations.

namespace mjpegd::cpu::MJPEGD_ISA {

template <int Step>
class ChannelSplitter;

template <>
class ChannelSplitter<3> {
 public:
  MJPEGD_INLINE explicit ChannelSplitter(int /*first*/) {}

  MJPEGD_INLINE std::array<Vec, 3> operator()(const std::uint8_t* from) const {
    constexpr std::array<std::uint64_t, 3> kThirds = {0x9249'2492'4924'9249, 0x2492'4924'9249'2492,
                                                      0x4924'9249'2492'4924};
    alignas(64) static constexpr auto kOrders =
        tabulate<std::uint8_t, 192>([](int i) { return (3 * (i % 64) + i / 64) % 64; });
    const Vec a = Vec::load(from), b = Vec::load(from + 64), c = Vec::load(from + 128);
    std::array<Vec, 3> channels;
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < 3; ++i) {
      const __m512i mixed = _mm512_mask_blend_epi8(
          kThirds[(i + 1) % 3], _mm512_mask_blend_epi8(kThirds[(i + 2) % 3], a.v, b.v), c.v);
      channels[i].v = _mm512_permutexvar_epi8(Vec::load(&kOrders[64 * i]).v, mixed);
    }
    return channels;
  }
};

template <>
class ChannelSplitter<4> {
 public:
  MJPEGD_INLINE explicit ChannelSplitter(int first) {
    static constexpr auto kOrder =
        tabulate<std::uint8_t, 64>([](int i) { return i % 16 * 4 + i / 16; });
    order_ = add_bytes(Vec::load(kOrder.data()), Vec(every_byte(first)));
  }

  MJPEGD_INLINE std::array<Vec, 3> operator()(const std::uint8_t* from) const {
    std::array<Vec, 4> parts;
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < 4; ++i)
      parts[i].v = _mm512_permutexvar_epi8(order_.v, Vec::load(from + 64 * i).v);
    const __m512i front = _mm512_shuffle_i64x2(parts[0].v, parts[1].v, 0x44);
    const __m512i back = _mm512_shuffle_i64x2(parts[2].v, parts[3].v, 0x44);
    return {Vec(_mm512_shuffle_i64x2(front, back, 0x88)),
            Vec(_mm512_shuffle_i64x2(front, back, 0xDD)),
            Vec(_mm512_shuffle_i64x2(_mm512_shuffle_i64x2(parts[0].v, parts[1].v, 0xEE),
                                     _mm512_shuffle_i64x2(parts[2].v, parts[3].v, 0xEE), 0x88))};
  }

 private:
  Vec order_;
};

MJPEGD_INLINE std::array<Vec, 2> widen(Vec bytes) {
  constexpr std::uint64_t kHighBytes = 0xAAAA'AAAA'AAAA'AAAA;
  alignas(64) static constexpr auto kTwice =
      tabulate<std::uint8_t, 128>([](int i) { return i / 2; });
  return {Vec(_mm512_maskz_permutexvar_epi8(kHighBytes, Vec::load(kTwice.data()).v, bytes.v)),
          Vec(_mm512_maskz_permutexvar_epi8(kHighBytes, Vec::load(&kTwice[64]).v, bytes.v))};
}

MJPEGD_INLINE std::array<Vec, 2> in_order(Vec first, Vec second) { return {first, second}; }

MJPEGD_INLINE Vec sum_pairs(Vec bytes) {
  return Vec(_mm512_maddubs_epi16(every_byte(64), bytes.v));
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
