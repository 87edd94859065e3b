#pragma once

// Takes packed RGB apart, two vectors of pixels at a time.

namespace mjpegd::cpu::MJPEGD_ISA {

/// Two loads of 16 bytes, of which the second is 16 pixels further on.
template <int Step>
MJPEGD_INLINE __m256i load_both_halves(const std::uint8_t* from) {
  return _mm256_set_m128i(Row::load(from + std::size_t{16} * Step).v, Row::load(from).v);
}

/// Three neighbouring bytes of each pixel, from byte `first`, as a vector of bytes for each.
template <int Step>
class ChannelSplitter;

template <>
class ChannelSplitter<3> {
 public:
  MJPEGD_INLINE explicit ChannelSplitter(int /*first*/) {}

  /// As 16 is one more than a multiple of three, each place holds a given channel in just one of
  /// three loads. So two blends collect a channel, and a shuffle sorts it.
  MJPEGD_INLINE std::array<Vec, 3> operator()(const std::uint8_t* from) const {
    alignas(32) static constexpr auto kThirds =
        tabulate<std::uint8_t, 96>([](int i) { return i % 16 % 3 == i / 32 ? 0xFF : 0; });
    alignas(32) static constexpr auto kOrders =
        tabulate<std::uint8_t, 96>([](int i) { return (3 * (i % 16) + i / 32) % 16; });
    const Vec a(load_both_halves<3>(from));
    const Vec b(load_both_halves<3>(from + 16));
    const Vec c(load_both_halves<3>(from + 32));
    std::array<Vec, 3> channels;
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < 3; ++i) {
      const Vec mixed = select(Vec::load(&kThirds[(i + 1) % 3 * 32]), c,
                               select(Vec::load(&kThirds[(i + 2) % 3 * 32]), b, a));
      channels[i].v = _mm256_shuffle_epi8(mixed.v, Vec::load(&kOrders[32 * i]).v);
    }
    return channels;
  }
};

template <>
class ChannelSplitter<4> {
 public:
  MJPEGD_INLINE explicit ChannelSplitter(int first) {
    static constexpr auto kOrder =
        tabulate<std::uint8_t, 16>([](int i) { return i % 4 * 4 + i / 4; });
    order_ = add_bytes(Vec::broadcast(kOrder.data()), Vec(first * 0x0101));
  }

  MJPEGD_INLINE std::array<Vec, 3> operator()(const std::uint8_t* from) const {
    std::array<Vec, 4> parts;
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < 4; ++i)
      parts[i].v = _mm256_shuffle_epi8(load_both_halves<4>(from + 16 * i), order_.v);
    const __m256i front = _mm256_unpacklo_epi32(parts[0].v, parts[1].v);
    const __m256i back = _mm256_unpacklo_epi32(parts[2].v, parts[3].v);
    return {Vec(_mm256_unpacklo_epi64(front, back)), Vec(_mm256_unpackhi_epi64(front, back)),
            Vec(_mm256_unpacklo_epi64(_mm256_unpackhi_epi32(parts[0].v, parts[1].v),
                                      _mm256_unpackhi_epi32(parts[2].v, parts[3].v)))};
  }

 private:
  Vec order_;
};

/// Each byte as the top of a lane. The lanes are in order only after `in_order`, which is put off
/// until three channels have become one component.
MJPEGD_INLINE std::array<Vec, 2> widen(Vec bytes) {
  return {zip_low_bytes(Vec(0), bytes), zip_high_bytes(Vec(0), bytes)};
}

MJPEGD_INLINE std::array<Vec, 2> in_order(Vec first, Vec second) {
  return {Vec(_mm256_permute2x128_si256(first.v, second.v, 0x20)),
          Vec(_mm256_permute2x128_si256(first.v, second.v, 0x31))};
}

/// The sum of each lane's two signed bytes, times 64.
MJPEGD_INLINE Vec sum_pairs(Vec bytes) {
  return Vec(_mm256_maddubs_epi16(_mm256_set1_epi8(64), bytes.v));
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
