#pragma once

#include <array>
#include <cstdint>

namespace mjpegd::jpeg {

inline constexpr int kBlockSize = 64;

/// The most bytes that a block can code to before stuffing: 27 bits of DC and 63 times 26 of AC.
inline constexpr int kMaxBlockBytes = 209;

/// Where the zigzag scan's k-th coefficient lies in a transformed block. The DCT transposes once,
/// so a block's index is 8u + v, with u the horizontal frequency and v the vertical.
inline constexpr std::array<std::uint8_t, kBlockSize> kZigzag = [] {
  std::array<std::uint8_t, kBlockSize> order{};
  int k = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int u = diagonal % 2 == 0 ? step : diagonal - step;
      const int v = diagonal - u;
      if (u < 8 && v < 8) order[k++] = static_cast<std::uint8_t>(8 * u + v);
    }
  }
  return order;
}();

/// Luma has the tables of class 0, and Cb and Cr share those of class 1.
inline constexpr int kTableClasses = 2;

}  // namespace mjpegd::jpeg
