#pragma once

// Takes packed RGB apart. avx2/channels.h describes the operations.

namespace mjpegd::cpu::MJPEGD_ISA {

template <int Step>
class ChannelSplitter {
 public:
  MJPEGD_INLINE explicit ChannelSplitter(int first) : first_(first) {}

  MJPEGD_INLINE std::array<Vec, 3> operator()(const std::uint8_t* from) const {
    if (Step == 3) {
      const uint8x16x3_t all = vld3q_u8(from);
      return {Vec(all.val[0]), Vec(all.val[1]), Vec(all.val[2])};
    }
    const uint8x16x4_t all = vld4q_u8(from);
    if (first_ == 0) return {Vec(all.val[0]), Vec(all.val[1]), Vec(all.val[2])};
    return {Vec(all.val[1]), Vec(all.val[2]), Vec(all.val[3])};
  }

 private:
  int first_;
};

MJPEGD_INLINE std::array<Vec, 2> widen(Vec bytes) {
  return {zip_low_bytes(Vec(0), bytes), zip_high_bytes(Vec(0), bytes)};
}

MJPEGD_INLINE std::array<Vec, 2> in_order(Vec first, Vec second) { return {first, second}; }

MJPEGD_INLINE Vec sum_pairs(Vec bytes) {
  return Vec(vshlq_n_s16(vpaddlq_s8(vreinterpretq_s8_u16(bytes.v)), 6));
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
