#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "encoder/base/arithmetic.h"
#include "encoder/jpeg/block.h"

namespace mjpegd::jpeg {

// AC symbols are T.81's: a run of zeros and a size. DC symbols share their table, under a size that
// no AC symbol has.
inline constexpr int kSymbols = 256;
inline constexpr int kEndOfBlock = 0x00;
inline constexpr int kSixteenZeros = 0xF0;
inline constexpr int kMaxAcSize = 10;
inline constexpr int kMaxDcSize = 11;

MJPEGD_SHARED constexpr int ac_symbol(int run, int size) { return run << 4 | size; }
MJPEGD_SHARED constexpr int dc_symbol(int size) { return size << 4 | 0xF; }

/// How many extra bits follow a symbol's code.
constexpr int symbol_size(int symbol) { return (symbol & 0xF) == 0xF ? symbol >> 4 : symbol & 0xF; }

/// How often each symbol of each table class occurs.
using Histogram = std::array<std::array<std::uint32_t, kSymbols>, kTableClasses>;

/// A value as T.81 F.1.2 codes it: a size, and that many extra bits.
struct Amplitude {
  int size = 0;
  unsigned bits = 0;

  Amplitude() = default;
  MJPEGD_SHARED explicit Amplitude(int value) {
#ifdef __CUDA_ARCH__
    size = 32 - __clz(abs(value));
#else
    size = static_cast<int>(std::bit_width(static_cast<unsigned>(value < 0 ? -value : value)));
#endif
    bits = static_cast<unsigned>(value < 0 ? value - 1 : value) & ((1U << size) - 1);
  }
};

/// Calls `emit(symbol, amplitude)` for a non-zero AC coefficient that follows `run` zeros.
template <class Emit>
MJPEGD_SHARED void emit_ac(int run, int value, Emit&& emit) {
  for (; run >= 16; run -= 16) emit(kSixteenZeros, Amplitude());
  const Amplitude amplitude(value);
  emit(ac_symbol(run, amplitude.size), amplitude);
}

/// Calls `emit(symbol, amplitude)` for each symbol of a block. `coefficient(k)` is the k-th in
/// zigzag order, and bit k of `nonzero` says whether it is not zero.
template <class Coefficient, class Emit>
MJPEGD_SHARED void emit_block(std::uint64_t nonzero, int dc_difference, Coefficient&& coefficient,
                              Emit&& emit) {
  const Amplitude dc(dc_difference);
  emit(dc_symbol(dc.size), dc);
  int last = 0;
  for (nonzero &= ~std::uint64_t{1}; nonzero != 0; nonzero &= nonzero - 1) {
    const int k = lowest_one(nonzero);
    emit_ac(k - last - 1, coefficient(k), emit);
    last = k;
  }
  if (last != kBlockSize - 1) emit(kEndOfBlock, Amplitude());
}

}  // namespace mjpegd::jpeg
