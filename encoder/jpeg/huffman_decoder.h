#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "encoder/jpeg/huffman.h"

namespace mjpegd::jpeg {

/// Calls `visit(symbol, code)` for each code of a table, from the shortest. `spec` is as in DHT: 16
/// counts, and then the symbols. It must have been checked.
void for_each_code(std::string_view spec, const auto& visit) {
  std::size_t index = kLongestCode;
  unsigned bits = 0;
  for (std::uint16_t length = 1; length <= kLongestCode; ++length) {
    bits *= 2;
    for (int left = static_cast<std::uint8_t>(spec[length - 1]); left > 0; --left)
      visit(static_cast<std::uint8_t>(spec[index++]),
            Code{static_cast<std::uint16_t>(bits++), length});
  }
}

/// Reads one Huffman code by comparing it with the last code of each length, as T.81 F.2.2.3 does.
class HuffmanDecoder {
 public:
  struct Match {
    int symbol = 0;
    int length = 0;  ///< It is 0 if no code matches.
  };

  HuffmanDecoder() = default;
  explicit HuffmanDecoder(std::string_view spec) {
    int index = 0;
    for_each_code(spec, [&](std::uint8_t symbol, Code code) {
      std::fill(&limits_[code.length], limits_.end(),
                (code.bits + 1U) << (kLongestCode - code.length));
      offsets_[code.length] = index - code.bits;
      symbols_[index++] = symbol;
    });
  }

  /// The first of the `bits` is the highest. The code is known to have at least `length` bits.
  [[nodiscard, gnu::always_inline]] Match match(std::uint64_t bits, int length = 1) const {
    const auto next = static_cast<unsigned>(bits >> (64 - kLongestCode));
    if (next >= limits_.back()) return {};
    while (next >= limits_[length]) ++length;
    return {symbols_[static_cast<int>(next >> (kLongestCode - length)) + offsets_[length]], length};
  }

 private:
  /// For each length, the lowest 16 bits that don't start with a code of that length or less.
  std::array<unsigned, kLongestCode + 1> limits_{};
  /// For each length, what to add to a code to get the index of its symbol.
  std::array<int, kLongestCode + 1> offsets_{};
  std::array<std::uint8_t, kSymbols> symbols_{};
};

}  // namespace mjpegd::jpeg
