#pragma once

// From planes to RGB. Needs `Vec` and `store_pixels`. A row ends with a vector that overlaps the
// one before it, and the reference takes what is narrower than a vector.

#include "encoder/jpeg/to_rgb.h"

namespace mjpegd::cpu::MJPEGD_ISA {

inline void double_width(const std::uint8_t* near, const std::uint8_t* far, int count,
                         std::uint8_t* out) {
  if (count <= Vec::kLanes) return kScalarDecoding.double_width(near, far, count, out);
  const auto [left_bias, right_bias] = jpeg::doubling_biases(near == far);
  // Each lane makes the two new samples that lie between an old one and the next.
  for (std::ptrdiff_t next = 0; next < count - 1; next += Vec::kLanes) {
    const std::ptrdiff_t x = std::min<std::ptrdiff_t>(next, count - 1 - Vec::kLanes);
    const Vec a = jpeg::weigh(Vec::load_bytes(near + x), Vec::load_bytes(far + x));
    const Vec b = jpeg::weigh(Vec::load_bytes(near + x + 1), Vec::load_bytes(far + x + 1));
    const Vec first = (jpeg::weigh(a, b) + Vec(right_bias)) >> 4;
    const Vec second = (jpeg::weigh(b, a) + Vec(left_bias)) >> 4;
    (first + (second << 8)).store(out + 2 * x + 1);
  }
  const auto edge = [&](int x, int bias) {
    return static_cast<std::uint8_t>((4 * (3 * near[x] + far[x]) + bias) >> 4);
  };
  out[0] = edge(0, left_bias);
  out[2 * count - 1] = edge(count - 1, right_bias);
}

template <int Red, int Bytes>
void convert_row(const std::uint8_t* y, const std::uint8_t* cb, const std::uint8_t* cr, int count,
                 std::uint8_t* out) {
  for (std::ptrdiff_t next = 0; next < count; next += Vec::kLanes) {
    const std::ptrdiff_t x = std::min<std::ptrdiff_t>(next, count - Vec::kLanes);
    const std::array<Vec, 3> rgb =
        jpeg::rgb_of(Vec::load_bytes(y + x), Vec::load_bytes(cb + x), Vec::load_bytes(cr + x));
    store_pixels<Bytes>(rgb[Red], rgb[1], rgb[2 - Red], out + Bytes * x);
  }
}

inline void to_rgb(const std::uint8_t* y, const std::uint8_t* cb, const std::uint8_t* cr, int count,
                   jpeg::RgbOrder order, std::uint8_t* out) {
  static constexpr std::array kByOrder = {convert_row<0, 3>, convert_row<2, 3>, convert_row<0, 4>,
                                          convert_row<2, 4>};
  if (count < Vec::kLanes) return kScalarDecoding.to_rgb(y, cb, cr, count, order, out);
  kByOrder[static_cast<std::size_t>(order)](y, cb, cr, count, out);
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
