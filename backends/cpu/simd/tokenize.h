#pragma once

// Reading a scan's symbols, in plain C++ that every instruction set compiles for itself.

namespace mjpegd::cpu::MJPEGD_ISA {

/// One lane's next bits, the first of them highest. A set bit follows the last that was loaded, so
/// its place tells how many have been used, and no counter is needed.
struct LaneBits {
  std::uint64_t next;

  /// Loads 56 bits or more. `byte` is where the last load started, and moves to this one's.
  MJPEGD_INLINE void refill(const std::uint8_t*& byte) {
    const unsigned used = std::countr_zero(next);
    byte += used / 8;
    std::memcpy(&next, byte, sizeof next);
    next = (__builtin_bswap64(next) | 1) << used % 8;
  }
};

/// Reads a symbol that is too long for the quick table, and gives the bits after it. It stays out
/// of line, so that the loop keeps all its registers for the lanes.
[[gnu::noinline, gnu::cold]] inline LaneBits read_long_symbol(const jpeg::ScanAutomaton& automaton,
                                                              LaneBits bits, std::size_t state,
                                                              const std::uint8_t*& byte,
                                                              jpeg::Token* out) {
  const jpeg::ScanAutomaton::Table& table = *automaton.table[state];
  bits.refill(byte);
  const jpeg::HuffmanDecoder::Match code = table.slow.match(bits.next);
  *out = {code.length > 0 ? table.fields_of(code) + automaton.base[state]
                          : jpeg::ScanAutomaton::kInvalid << jpeg::Token::kStateShift | 1,
          static_cast<std::uint32_t>(bits.next >> 32)};
  bits.next <<= out->length();
  bits.refill(byte);
  return bits;
}

MJPEGD_INLINE void read_symbol(const jpeg::ScanAutomaton& automaton, LaneBits& bits,
                               std::size_t& state, const std::uint8_t*& byte, jpeg::Token* out) {
  std::uint32_t fields =
      automaton.table[state]->quick[bits.next >> (64 - jpeg::ScanAutomaton::kQuickBits)];
  if (fields == 0) [[unlikely]] {
    bits = read_long_symbol(automaton, bits, state, byte, out);
    state = out->state();
    return;
  }
  // To store all the bits and overwrite their lower half costs less than to shift the upper down.
  std::memcpy(out, &bits.next, sizeof *out);
  bits.next <<= fields % 64;
  out->fields = fields += automaton.base[state];
  state = fields >> jpeg::Token::kStateShift;
}

template <int Count>
int tokenize(const jpeg::ScanAutomaton& automaton, const std::uint8_t* scan, jpeg::Lanes& lanes,
             jpeg::Token* out, int most) {
  constexpr int kSymbolsALoad = 3;
  std::array<LaneBits, Count> bits;
  std::array<std::size_t, Count> states;
  std::array<const std::uint8_t*, Count> bytes;
  MJPEGD_UNROLL
  for (int i = 0; i < Count; ++i) {
    bytes[i] = scan + lanes.cursors[i].bit / 8;
    bits[i] = {std::uint64_t{1} << lanes.cursors[i].bit % 8};
    bits[i].refill(bytes[i]);
    states[i] = lanes.cursors[i].state;
  }

  int count = 0;
  for (bool goes_on = true; goes_on;) {
    for (const jpeg::Token* end = out + jpeg::Lanes::kStride; out < end; out += kSymbolsALoad) {
      MJPEGD_UNROLL
      for (int symbol = 0; symbol < kSymbolsALoad; ++symbol) {
        MJPEGD_UNROLL
        for (int i = 0; i < Count; ++i)
          read_symbol(automaton, bits[i], states[i], bytes[i],
                      &out[i * jpeg::Lanes::kGap + symbol]);
      }
      MJPEGD_UNROLL
      for (int i = 0; i < Count; ++i) bits[i].refill(bytes[i]);
    }
    count += jpeg::Lanes::kStride;
    goes_on = count < most;
    MJPEGD_UNROLL
    for (int i = 0; i < Count; ++i) goes_on &= bytes[i] < scan + lanes.stops[i];
  }

  MJPEGD_UNROLL
  for (int i = 0; i < Count; ++i)
    lanes.cursors[i] = {
        8 * static_cast<std::size_t>(bytes[i] - scan) + std::countr_zero(bits[i].next),
        static_cast<std::uint32_t>(states[i])};
  return count;
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
