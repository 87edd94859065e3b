#pragma once

// Needs `Vec`.

namespace mjpegd::cpu::MJPEGD_ISA {

/// Transposes each lane's 8x8 block, in three rounds of perfect shuffles.
MJPEGD_INLINE void transpose(Rows& rows) {
  MJPEGD_UNROLL
  for (int round = 0; round < 3; ++round) {
    const Rows in = rows;
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < 4; ++i) {
      rows[2 * i] = zip_low(in[i], in[i + 4]);
      rows[2 * i + 1] = zip_high(in[i], in[i + 4]);
    }
  }
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
