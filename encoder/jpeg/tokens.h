#pragma once

// How a scan becomes tokens, one for each Huffman symbol. docs/decoder.md explains the method.

#include <array>
#include <cstddef>
#include <cstdint>

#include "encoder/jpeg/baseline_jpeg.h"
#include "encoder/jpeg/huffman_decoder.h"

namespace mjpegd::jpeg {

/// One symbol of a scan. Its value is still in `bits`, since vectors extract that more cheaply.
struct Token {
  static constexpr int kSizeShift = 6;
  static constexpr int kStateShift = 10;

  /// From the lowest bit: the symbol's whole length, the size of its value, and the state after it.
  std::uint32_t fields;
  std::uint32_t bits;  ///< The scan's next 32 bits, from the symbol's first.

  [[nodiscard]] std::uint32_t length() const { return fields & 63; }
  [[nodiscard]] std::uint32_t size() const { return fields >> kSizeShift & 15; }
  [[nodiscard]] std::uint32_t state() const { return fields >> kStateShift; }

  /// How many coefficients of its block have been passed. It is 0 if the bits were no code, and 64
  /// or more if the block has ended.
  [[nodiscard]] std::uint32_t passed() const { return state() % 128; }

  /// T.81 F.2.2.1: a value whose first bit is 0 is negative.
  [[nodiscard]] int value() const {
    const auto ones = static_cast<int>((1U << size()) - 1);
    const auto low = static_cast<int>(bits >> (32 - length())) & ones;
    return low > ones >> 1 ? low : low - ones;
  }
};

/// The grammar of a scan as tables, so that reading it takes no branch at a block's end.
///
/// A state is 128 times the block's place in its MCU, plus the number of coefficients that have
/// been passed. From 64 on the block has ended, and the tables treat it as the start of the next.
struct ScanAutomaton {
  static constexpr int kQuickBits = 11;
  /// Three symbols of this length fit in the 56 bits that one load gives.
  static constexpr int kLongestQuickSymbol = 18;
  static constexpr std::uint32_t kBlockStates = 128;
  /// This is the state after bits that are no code.
  static constexpr std::uint32_t kInvalid = BaselineJpeg::kMostMcuBlocks * kBlockStates;

  struct Table {
    /// By the next bits, what a symbol adds to a token's fields. It is 0 if `slow` must decide.
    std::array<std::uint16_t, 1 << kQuickBits> quick;
    HuffmanDecoder slow;
    bool is_dc;

    [[nodiscard, gnu::always_inline]] std::uint32_t fields_of(HuffmanDecoder::Match code) const {
      constexpr int kToBlockEnd = 63;
      const int size = code.symbol & 15;
      const int passed = is_dc                                       ? 1
                         : size == 0 && code.symbol != kSixteenZeros ? kToBlockEnd
                                                                     : (code.symbol >> 4) + 1;
      return (code.length + size) | size << Token::kSizeShift | passed << Token::kStateShift;
    }
  };

  /// It points into itself, so it is filled in place.
  void build(const BaselineJpeg& jpeg);

  std::array<Table, 6> tables;
  // All the rest is by state.
  std::array<const Table*, kInvalid + 1> table;
  /// What the next token's fields start from. States that mean the same have the same value here.
  std::array<std::uint32_t, kInvalid + 1> base;
};

/// A place in a scan whose stuffing has been taken out.
struct ScanCursor {
  std::size_t bit = 0;
  std::uint32_t state = 0;
};

/// Reads several stretches of a scan side by side, since each symbol waits for the one before it.
struct Lanes {
  static constexpr int kCount = 4;
  /// Each lane reads so many symbols between two looks at its `stop`.
  static constexpr int kStride = 24;
  /// So a lane may read so many bytes past its `stop`.
  static constexpr std::size_t kOverread = 4 * kStride + 16;
  static constexpr int kMostTokens = 1024 * kStride;
  /// From one lane's tokens to the next one's. They must not compete for the same sets of a cache.
  static constexpr int kGap = kMostTokens + 136;

  std::array<ScanCursor, kCount> cursors;
  std::array<std::size_t, kCount> stops;  ///< In bytes.
};

}  // namespace mjpegd::jpeg
