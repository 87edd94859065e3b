#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace mjpegd {

/// Bit i is `flag(i)`. It is written so that the compiler works the flags out in vectors.
template <class Flag>
std::uint64_t flag_bits(Flag flag) {
  std::array<std::uint8_t, 64> flags;
  for (std::size_t i = 0; i < flags.size(); ++i) flags[i] = flag(i) ? 1 : 0;
  const auto eights = std::bit_cast<std::array<std::uint64_t, 8>>(flags);
  std::uint64_t bits = 0;
  // The multiplication gathers eight flags in its highest byte.
  for (int i = 0; i < 8; ++i) bits |= eights[i] * 0x0102'0408'1020'4080 >> 56 << 8 * i;
  return bits;
}

}  // namespace mjpegd
