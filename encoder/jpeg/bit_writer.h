#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "encoder/jpeg/huffman.h"

namespace mjpegd::jpeg {

static_assert(std::endian::native == std::endian::little);

/// Writes bits, the first of them highest, with no stuffing and no branch. It stores eight bytes at
/// a time, so it needs that many to spare; the bits after the last are always zero.
struct BitWriter {
  static constexpr int kMaxPut = 56;

  std::uint8_t* next = nullptr;  ///< The byte that is not yet whole.
  std::uint64_t pending = 0;     ///< That byte's bits, at the top.
  std::uint64_t count = 0;       ///< How many bits are pending, 0 to 7.

  /// Writes the top `length` bits of `bits`, whose others are zero. Only the low six bits of
  /// `length` count.
  [[gnu::always_inline]] void put_top(std::uint64_t bits, std::uint64_t length) {
    pending |= bits >> count;
    count += length;
    flush();
  }

  [[gnu::always_inline]] void put(CodeWord word) {
    put_top(std::uint64_t{word.bits} << (64 - word.length), word.length);
  }

  /// Moves past the whole bytes of `pending`, which may have up to 63 bits.
  [[gnu::always_inline]] void flush() {
    const std::uint64_t bytes = __builtin_bswap64(pending);
    std::memcpy(next, &bytes, sizeof bytes);
    const std::uint64_t whole = count & 56;
    pending <<= whole;
    next += whole / 8;
    count %= 8;
  }
};

}  // namespace mjpegd::jpeg
