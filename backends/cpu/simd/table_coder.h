#pragma once

// Entropy coding for instruction sets without compress or wide permutes: shuffle tables make the
// tokens, and each token's whole code word is one load. Needs `Vec`, `Row` and `nonzero_bytes`.

#include "backends/cpu/simd/tokens.h"

namespace mjpegd::cpu::MJPEGD_ISA {

/// For each mask, the shuffle that moves its 16-bit lanes to the front.
alignas(16) inline constexpr auto kCompress = tabulate<std::uint8_t, 256 * 16>([](int i) {
  auto mask = static_cast<unsigned>(i / 16);
  for (int skipped = 0; skipped < i % 16 / 2; ++skipped) mask &= mask - 1;
  return mask == 0 ? kNoByte : 2 * std::countr_zero(mask) + i % 2;
});

/// Appends the lanes of `row` that `mask` picks. It writes 16 bytes, however few they are.
template <class T>
MJPEGD_INLINE T* append(T* list, Row row, std::size_t mask) {
  row.shuffled(Row::load(&kCompress[16 * mask])).store(list);
  return list + bit_count(mask);
}

/// Returns the end of the tokens. Most groups of eight coefficients are all zero, so the others are
/// listed first: a loop over that list has no branch to guess wrong.
MJPEGD_INLINE Token* tokenize(const Blocks& blocks, ScanOrder order, Token* tokens) {
  alignas(16) static constexpr auto kGroups =
      tabulate<std::uint16_t, 8 * Blocks::kSlots>([](int i) { return i; });
  std::array<std::uint16_t, kGroups.size()> groups;
  std::uint16_t* end = groups.data();

#pragma GCC unroll 2
  for (const std::size_t slot : order) {
    end = append(end, Row::load(&kGroups[8 * slot]), nonzero_bytes(blocks.nonzero[slot]));
  }

  // A group's tags depend on its place in the block and on whether the slot is chroma's.
  constexpr std::size_t kTagBits = 8 * Blocks::kFirstChromaSlot + 7;
  static constexpr auto kTags = tabulate<std::uint8_t, 8 * (kTagBits + 1)>([](int i) {
    return i % jpeg::kBlockSize + i / jpeg::kBlockSize / Blocks::kFirstChromaSlot * kChromaTag;
  });
  const auto* masks = reinterpret_cast<const std::uint8_t*>(blocks.nonzero.data());
#pragma GCC unroll 2
  for (const std::uint16_t* next = groups.data(); next < end; ++next) {
    const std::size_t group = *next;
    tokens = append(tokens, Row::zip(&kTags[8 * (group & kTagBits)], &blocks.narrow[8 * group]),
                    masks[group]);
  }
  return tokens;
}

// The table has a row for each value, so the common ones share a few cache lines. A row has these
// columns for each table class. An end of block is no token: the next DC's word begins with it.
constexpr int kLongRunColumn = 16;  // Those before it are runs of zeros.
constexpr int kDcColumn = 17;       // With no end of block; then with luma's; then with chroma's.
constexpr int kClassColumns = 20;
constexpr int kColumns = kClassColumns * jpeg::kTableClasses;
static_assert(sizeof(Codebook::arranged) == sizeof(std::uint64_t) * 256 * kColumns);

/// An entry has its bits at the top and their count in the low byte.
MJPEGD_INLINE std::uint64_t entry(jpeg::CodeWord word, jpeg::Code prefix = {}) {
  const int length = prefix.length + word.length;
  return (std::uint64_t{prefix.bits} << word.length | word.bits) << (64 - length) | length;
}

inline void arrange(Codebook& codebook) {
  const jpeg::Codes& codes = codebook.codes;
  for (int value = -128; value < 128; ++value) {
    const jpeg::Amplitude amplitude(value);
    for (int c = 0; c < jpeg::kTableClasses; ++c) {
      std::uint64_t* row = &codebook.arranged[(value & 0xFF) * kColumns + c * kClassColumns];
      std::fill_n(row, kClassColumns, value == 0 ? 0 : kTooLong);  // Entry 0 pads the last quad.
      if (std::abs(value) >= jpeg::kLargeCoefficient) continue;
      for (int run = 0; run < kLongRunColumn && value != 0; ++run) {
        row[run] = entry({codes[c][jpeg::ac_symbol(run, amplitude.size)], amplitude});
      }
      const jpeg::CodeWord dc(codes[c][jpeg::dc_symbol(amplitude.size)], amplitude);
      row[kDcColumn] = entry(dc);
      row[kDcColumn + 1] = entry(dc, codes[0][jpeg::kEndOfBlock]);
      row[kDcColumn + 2] = entry(dc, codes[1][jpeg::kEndOfBlock]);
    }
  }
}

MJPEGD_INLINE void find_entries(const Token* tokens, std::size_t count, std::int16_t* entries) {
  const auto is_chroma = [](Vec token) { return equal(token & Vec(kChromaTag), Vec(kChromaTag)); };
  for (std::size_t i = 0; i < count; i += Vec::kLanes) {
    const Vec token = Vec::load(tokens + i);
    const Vec previous = Vec::load(tokens + i - 1);
    const Vec place = token & Vec(kLastPlace);
    const Vec previous_place = previous & Vec(kLastPlace);
    const Vec ac_column = min(place - previous_place - Vec(1), Vec(kLongRunColumn));
    const Vec dc_column = select(equal(previous_place, Vec(kLastPlace)), Vec(kDcColumn),
                                 Vec(kDcColumn + 1) - is_chroma(previous));
    const Vec column = select(equal(place, Vec(0)), dc_column, ac_column);
    ((token >> 8) * Vec(kColumns) + (is_chroma(token) & Vec(kClassColumns)) + column)
        .store(entries + i);
  }
}

[[gnu::noinline]] inline jpeg::BitWriter spell_quad(Speller& speller, const Token* tokens,
                                                    std::size_t first, std::size_t count,
                                                    jpeg::BitWriter writer) {
  for (std::size_t i = first; i < std::min(first + 4, count); ++i)
    speller.spell(i, *(tokens + i - 1), tokens[i], writer);
  return writer;
}

inline void code(const Blocks& blocks, ScanOrder order, const Codebook& codebook,
                 jpeg::BitWriter& out) {
  alignas(64) std::array<Token, kMaxTokens + std::size_t{2} * Vec::kLanes> store;
  Token* tokens = &store[Vec::kLanes];
  tokens[-1] = {kLastPlace, 0};
  const auto count = static_cast<std::size_t>(tokenize(blocks, order, tokens) - tokens);

  alignas(64) std::array<std::int16_t, kMaxTokens + Vec::kLanes> entries;
  find_entries(tokens, count, entries.data());
  std::fill_n(&entries[count], 4, 0);

  Speller speller(blocks, order, codebook.codes, 0);
  jpeg::BitWriter writer = out;
  const std::uint64_t* table = codebook.arranged.data();

#pragma GCC unroll 2
  for (std::size_t i = 0; i < count; i += 4) {
    // Only the low byte of `length` counts, and only the top seven of `bits`.
    std::uint64_t bits = table[entries[i]];
    std::uint64_t length = bits;
    MJPEGD_UNROLL
    for (std::size_t j = 1; j < 4; ++j) {
      const std::uint64_t word = table[entries[i + j]];
      bits |= word >> length % 64;
      length += word;
    }
    length %= 256;
    if (length < kTooLong) [[likely]] {
      writer.put_top(bits & ~std::uint64_t{0xFF}, length);
    } else {
      writer = spell_quad(speller, tokens, i, count, writer);
    }
  }
  end_block(tokens[count - 1], codebook.codes, writer);
  out = writer;
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
