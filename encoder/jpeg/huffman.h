#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "encoder/jpeg/symbols.h"

namespace mjpegd::jpeg {

inline constexpr int kLongestCode = 16;  ///< In bits.

struct alignas(4) Code {
  std::uint16_t bits;
  std::uint16_t length;
};

/// Bits to write, the last of them lowest.
struct CodeWord {
  std::uint32_t bits;
  int length;

  MJPEGD_SHARED CodeWord(Code code, Amplitude amplitude)
      : bits(static_cast<std::uint32_t>(code.bits) << amplitude.size | amplitude.bits),
        length(code.length + amplitude.size) {}
};

using Codes = std::array<std::array<Code, kSymbols>, kTableClasses>;

/// A table as DHT has it.
struct HuffmanSpec {
  std::array<std::uint8_t, 16> counts{};  ///< How many codes have each length, from 1.
  std::vector<std::uint8_t> values;       ///< In the order of their codes.
};

/// The four tables of a frame. Every legal symbol has a code.
struct HuffmanTables {
  std::array<HuffmanSpec, kTableClasses> dc;
  std::array<HuffmanSpec, kTableClasses> ac;
  Codes codes{};

  /// T.81 tables K.3 to K.6.
  static std::shared_ptr<const HuffmanTables> standard();
  static std::shared_ptr<const HuffmanTables> fitted_to(const Histogram& histogram);

  /// What these symbols and their extra bits would take.
  [[nodiscard]] std::int64_t bits_for(const Histogram& histogram) const;
};

}  // namespace mjpegd::jpeg
