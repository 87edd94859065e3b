#pragma once

// The vector coders first flatten a run into tokens, one for each DC and each non-zero AC, so that
// nothing after that branches on the picture. A token is a saturated value and a tag. They are
// coded four at a time, as a quad; the rare quad that the fast tables can't serve is spelt out
// here.

namespace mjpegd::cpu::MJPEGD_ISA {

/// A tag is the coefficient's place in zigzag order, plus this for chroma.
constexpr int kChromaTag = 64;
constexpr int kLastPlace = jpeg::kBlockSize - 1;
constexpr std::size_t kMaxTokens = std::size_t{Blocks::kSlots} * jpeg::kBlockSize * 3 / 4;

/// Given as a token's length, sends its quad to the Speller.
constexpr int kTooLong = jpeg::BitWriter::kMaxPut + 1;

struct Token {
  std::uint8_t tag;
  std::int8_t value;
};

/// Writes the end of the block that `last` is in, unless it has ended already.
MJPEGD_INLINE void end_block(Token last, const jpeg::Codes& codes, jpeg::BitWriter& writer) {
  if (last.tag % kChromaTag != kLastPlace)
    writer.put({codes[last.tag / kChromaTag][jpeg::kEndOfBlock], {}});
}

/// Codes any token, slowly. Tokens must come in order.
class Speller {
 public:
  /// `always` has a bit for each place that is a token even when it is zero.
  Speller(const Blocks& blocks, ScanOrder order, const jpeg::Codes& codes, std::uint64_t always)
      : blocks_(blocks), next_slot_(order.data()), codes_(codes), always_(always) {}

  MJPEGD_INLINE void spell(std::size_t index, Token previous, Token token,
                           jpeg::BitWriter& writer) {
    const int place = token.tag % kChromaTag;
    const int value = std::abs(token.value) < jpeg::kLargeCoefficient
                          ? token.value
                          : blocks_.coefficient(slot_of(index), place);
    const auto emit = [&](int symbol, jpeg::Amplitude amplitude) {
      writer.put({codes_[token.tag / kChromaTag][symbol], amplitude});
    };
    if (place == 0) {
      end_block(previous, codes_, writer);
      const jpeg::Amplitude amplitude(value);
      emit(jpeg::dc_symbol(amplitude.size), amplitude);
    } else if (value == 0) {
      emit(jpeg::kEndOfBlock, {});
    } else {
      jpeg::emit_ac(token.tag - previous.tag - 1, value, emit);
    }
  }

 private:
  int slot_of(std::size_t index) {
    while (tokens_passed_ <= index)
      tokens_passed_ += std::popcount(blocks_.nonzero[*next_slot_++] | always_);
    return next_slot_[-1];
  }

  const Blocks& blocks_;
  const std::uint8_t* next_slot_;
  const jpeg::Codes& codes_;
  std::uint64_t always_;
  std::size_t tokens_passed_ = 0;
};

}  // namespace mjpegd::cpu::MJPEGD_ISA
