#pragma once

// The vector coders first flatten a run into tokens, one for each DC and each non-zero AC, so that
// nothing after that branches on the picture. A token is a saturated value and a tag. They are
// coded four at a time, as a quad; the quad that can't be written in one piece is spelt out here.

namespace mjpegd::cpu::MJPEGD_ISA {

/// A tag is the coefficient's place in zigzag order, plus this for chroma.
constexpr int kChromaTag = 64;
constexpr int kLastPlace = jpeg::kBlockSize - 1;
constexpr std::size_t kMaxTokens = std::size_t{Blocks::kSlots} * jpeg::kBlockSize * 3 / 4;

struct Token {
  std::uint8_t tag;
  std::int8_t value;
};

/// A token's bits at the top, and their count in the low byte.
using Word = std::uint64_t;

// These lengths stand for words that the fast tables lack, and send their quad to the Speller.
constexpr int kTooLong = jpeg::BitWriter::kMaxPut + 1;
constexpr int kLargeValue = kTooLong;
constexpr int kLongRun = kTooLong + 1;  ///< It is given even if the value is large too.

MJPEGD_INLINE Word word_of(jpeg::CodeWord word, jpeg::Code prefix = {}) {
  const int length = prefix.length + word.length;
  return (Word{prefix.bits} << word.length | word.bits) << (64 - length) | length;
}

/// Bits that pick out some of a series of tokens.
struct Marks {
  std::uint64_t large;
  std::uint64_t dc;
};

/// Makes the words of a run's large values. At high qualities there are many, and to find each one
/// as it is needed would leave the processor waiting, so they are made in batches.
///
/// `Tokens` has `count`, a subscript from -1, and `marks(first)`, which covers `kMarked` tokens.
template <class Tokens>
class LargeWords {
 public:
  LargeWords(const Tokens& tokens, const Blocks& blocks, ScanOrder order, const jpeg::Codes& codes)
      : tokens_(tokens), blocks_(blocks), order_(order), codes_(codes) {
    batch_[0] = 0;
  }

  /// Gives the next large value's word if `wanted`, and else `otherwise`, without a branch.
  MJPEGD_INLINE Word take_if(bool wanted, Word otherwise) {
    taken_ += wanted;
    if (taken_ > made_) [[unlikely]]
      make_batch();
    return otherwise ^ ((otherwise ^ batch_[taken_]) & -Word{wanted});
  }

 private:
  static constexpr std::size_t kBatch = 128;
  static constexpr std::size_t kBitsEach = 64 / Tokens::kMarked;

  /// Marked tokens, of which at least one is large.
  struct Stretch {
    Marks marks;
    std::uint32_t first;
    std::uint32_t blocks_before;
  };

  MJPEGD_INLINE void find_stretches() {
    Stretch* end = next_ = stretches_.data();
    std::uint32_t blocks = 0;
    std::size_t found = 0;
    for (std::uint32_t first = 0; first < tokens_.count; first += Tokens::kMarked) {
      Marks marks = tokens_.marks(first);
      if (const std::size_t rest = tokens_.count - first; rest < Tokens::kMarked)
        marks.large &= (std::uint64_t{1} << rest * kBitsEach) - 1;
      *end = {marks, first, blocks};
      end += marks.large != 0;
      found += std::popcount(marks.large);
      blocks += std::popcount(marks.dc);
    }
    left_ = found;
  }

  [[gnu::noinline]] void make_batch() {
    if (next_ == nullptr) find_stretches();
    const std::size_t count = std::min(left_, kBatch);
    Stretch* stretch = next_;
    for (std::size_t i = 1; i <= count; ++i) {
      const std::uint64_t large = stretch->marks.large;
      const std::size_t block =
          stretch->blocks_before + std::popcount(stretch->marks.dc & (large ^ (large - 1))) - 1;
      batch_[i] = word_at(stretch->first + std::countr_zero(large) / kBitsEach, order_[block]);
      stretch->marks.large = large & (large - 1);
      stretch += (large & (large - 1)) == 0;
    }
    next_ = stretch;
    left_ -= count;
    made_ = count;
    taken_ = 1;
  }

  /// It leaves out whole sixteens of zeros.
  [[nodiscard]] MJPEGD_INLINE Word word_at(std::ptrdiff_t index, int slot) const {
    const unsigned tag = tokens_[index].tag;
    const unsigned previous = tokens_[index - 1].tag;
    const jpeg::Amplitude amplitude(blocks_.large_coefficient(slot, tag % kChromaTag));
    // Each of these is all ones or zero.
    const int is_dc = -int{tag % kChromaTag == 0};
    const int ends_block = is_dc & -int{previous % kChromaTag != kLastPlace};
    const int symbol = (jpeg::dc_symbol(amplitude.size) & is_dc) |
                       (jpeg::ac_symbol((tag - previous - 1) % 16, amplitude.size) & ~is_dc);
    const auto end = std::bit_cast<int>(codes_[previous / kChromaTag][jpeg::kEndOfBlock]);
    return word_of({codes_[tag / kChromaTag][symbol], amplitude},
                   std::bit_cast<jpeg::Code>(end & ends_block));
  }

  const Tokens& tokens_;
  const Blocks& blocks_;
  ScanOrder order_;
  const jpeg::Codes& codes_;
  Stretch* next_ = nullptr;  ///< Most runs have no large value, and are never searched.
  std::size_t left_ = 0;
  std::size_t made_ = 0;
  std::size_t taken_ = 0;
  std::array<Word, 1 + kBatch> batch_;  ///< It counts from 1.
  std::array<Stretch, kMaxTokens / Tokens::kMarked + 1> stretches_;
};

/// Writes quads a word at a time. It must be given each one that has a large value, in order.
template <class Tokens>
class Speller {
 public:
  Speller(const Tokens& tokens, const Blocks& blocks, ScanOrder order, const jpeg::Codes& codes)
      : tokens_(tokens), codes_(codes), large_(tokens, blocks, order, codes) {}

  /// `words` are those that the fast tables give for the tokens from `first`.
  MJPEGD_INLINE void spell(std::size_t first, const std::array<Word, 4>& words,
                           jpeg::BitWriter& writer) {
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < 4; ++i) {
      if (words[i] % 256 == kLongRun) [[unlikely]] {
        writer = spell_long_run(first + i, writer);
      } else {
        put(large_.take_if(words[i] % 256 == kLargeValue, words[i]), writer);
      }
    }
  }

 private:
  MJPEGD_INLINE static void put(Word word, jpeg::BitWriter& writer) {
    writer.put_top(word & ~Word{0xFF}, word % 256);
  }

  [[gnu::noinline]] jpeg::BitWriter spell_long_run(std::ptrdiff_t index, jpeg::BitWriter writer) {
    const Token token = tokens_[index];
    const auto& codes = codes_[token.tag / kChromaTag];
    int run = token.tag - tokens_[index - 1].tag - 1;
    for (; run >= 16; run -= 16) writer.put({codes[jpeg::kSixteenZeros], {}});
    const jpeg::Amplitude amplitude(token.value);
    put(large_.take_if(std::abs(token.value) >= jpeg::kLargeCoefficient,
                       word_of({codes[jpeg::ac_symbol(run, amplitude.size)], amplitude})),
        writer);
    return writer;
  }

  const Tokens& tokens_;
  const jpeg::Codes& codes_;
  LargeWords<Tokens> large_;
};

}  // namespace mjpegd::cpu::MJPEGD_ISA
