#pragma once

#include <array>
#include <cstdint>

#include "encoder/base/arithmetic.h"

/// A word has a bit for each sample of 16 columns of a stripe, in the order of the scan: bit
/// 4 * column + row. The block coder finds the contexts of all 64 at once.
namespace mjpegd::j2k {

using Word = std::uint64_t;

inline constexpr Word kTopRow = 0x1111'1111'1111'1111;
inline constexpr Word kBottomRow = kTopRow << 3;

// Each gives, at every sample, the bit of its neighbour on that side.
MJPEGD_SHARED Word north(Word own, Word above) {
  return (own << 1 & ~kTopRow) | (above >> 3 & kTopRow);
}
MJPEGD_SHARED Word south(Word own, Word below) {
  return (own >> 1 & ~kBottomRow) | (below << 3 & kBottomRow);
}
MJPEGD_SHARED Word west(Word own, Word left) { return own << 4 | left >> 60; }
MJPEGD_SHARED Word east(Word own, Word right) { return own >> 4 | right << 60; }

MJPEGD_SHARED int ones(Word word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

/// `value` must not be zero.
MJPEGD_SHARED int leading_zeros(std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return __clz(static_cast<int>(value));
#else
  return __builtin_clz(value);
#endif
}

MJPEGD_SHARED int bits_in(std::uint32_t value) {
  return value == 0 ? 0 : 32 - leading_zeros(value);
}

/// Turns eight words of bits into a byte for each sample, whose k-th bit is from the k-th word; and
/// back. The bytes lie as byte_of() says.
MJPEGD_SHARED void transpose(std::array<Word, 8>& words) {
  constexpr std::array<Word, 3> kKept = {0x5555'5555'5555'5555, 0x3333'3333'3333'3333,
                                         0x0F0F'0F0F'0F0F'0F0F};
  MJPEGD_UNROLL
  for (int round = 0; round < 3; ++round) {
    const int distance = 1 << round;
    MJPEGD_UNROLL
    for (int i = 0; i < 8; ++i) {
      if ((i & distance) != 0) continue;
      const Word differences = (words[i] >> distance ^ words[i + distance]) & kKept[round];
      words[i] ^= differences << distance;
      words[i + distance] ^= differences;
    }
  }
}

MJPEGD_SHARED unsigned byte_of(const std::array<Word, 8>& words, unsigned sample) {
  return reinterpret_cast<const std::uint8_t*>(words.data())[sample % 8 * 8 + sample / 8];
}

}  // namespace mjpegd::j2k
