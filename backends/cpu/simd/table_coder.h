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

// Each table class has a row for each value, so the common ones share a few cache lines. A row has
// these columns. An end of block is no token: the next DC's word begins with it.
constexpr int kLongRunColumn = 16;  // Those before it are runs of zeros.
constexpr int kDcColumn = 17;       // With no end of block; then with luma's; then with chroma's.
constexpr int kColumns = 20;
constexpr int kClassEntries = 256 * kColumns;
static_assert(sizeof(Codebook::arranged) == sizeof(Word) * jpeg::kTableClasses * kClassEntries);

inline void arrange(Codebook& codebook) {
  const jpeg::Codes& codes = codebook.codes;
  for (int value = -128; value < 128; ++value) {
    const jpeg::Amplitude amplitude(value);
    for (int c = 0; c < jpeg::kTableClasses; ++c) {
      std::uint64_t* row = &codebook.arranged[c * kClassEntries + (value & 0xFF) * kColumns];
      std::fill_n(row, kColumns, value == 0 ? 0 : kLargeValue);  // Entry 0 pads the last quad.
      row[kLongRunColumn] = kLongRun;
      if (std::abs(value) >= jpeg::kLargeCoefficient) continue;
      for (int run = 0; run < kLongRunColumn && value != 0; ++run) {
        row[run] = word_of({codes[c][jpeg::ac_symbol(run, amplitude.size)], amplitude});
      }
      const jpeg::CodeWord dc(codes[c][jpeg::dc_symbol(amplitude.size)], amplitude);
      row[kDcColumn] = word_of(dc);
      row[kDcColumn + 1] = word_of(dc, codes[0][jpeg::kEndOfBlock]);
      row[kDcColumn + 2] = word_of(dc, codes[1][jpeg::kEndOfBlock]);
    }
  }
}

MJPEGD_INLINE void find_entries(const Token* tokens, std::size_t count, std::uint16_t* entries) {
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
    const Vec row =
        weigh_bytes(token & Vec(0xFF00 | kChromaTag), kClassEntries / kChromaTag, kColumns);
    (row + column).store(entries + i);
  }
}

/// A run's tokens, as the Speller reads them.
struct Tokens {
  static constexpr std::size_t kMarked = 32;

  const Token* list;
  std::size_t count;

  Token operator[](std::ptrdiff_t index) const { return list[index]; }

  [[nodiscard]] MJPEGD_INLINE Marks marks(std::size_t first) const {
    constexpr std::uint64_t kTagBits = 0x5555'5555'5555'5555;
    std::uint64_t bits = 0;
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < kMarked; i += Vec::kLanes) {
      // This makes FF of a magnitude of 127 or 128, and of a tag whose place is zero.
      const Vec bytes =
          add_bytes(byte_magnitudes(Vec::load(list + first + i)), Vec(0x7F3F)) | Vec(0x01C0);
      bits |= std::uint64_t{full_bytes(bytes)} << 2 * i;
    }
    return {bits & ~kTagBits, bits & kTagBits};
  }
};

[[gnu::noinline]] inline void spell_quad(Speller<Tokens>& speller, std::size_t first,
                                         const Word* table, const std::uint16_t* entries,
                                         jpeg::BitWriter& out) {
  jpeg::BitWriter writer = out;
  speller.spell(first,
                {table[entries[first]], table[entries[first + 1]], table[entries[first + 2]],
                 table[entries[first + 3]]},
                writer);
  out = writer;
}

inline void code(const Blocks& blocks, ScanOrder order, const Codebook& codebook,
                 jpeg::BitWriter& out) {
  alignas(64) std::array<Token, Vec::kLanes + kMaxTokens + Tokens::kMarked> store;
  Token* tokens = &store[Vec::kLanes];
  tokens[-1] = {kLastPlace, 0};
  const auto count = static_cast<std::size_t>(tokenize(blocks, order, tokens) - tokens);

  alignas(64) std::array<std::uint16_t, kMaxTokens + Vec::kLanes> entries;
  find_entries(tokens, count, entries.data());
  std::fill_n(&entries[count], 4, 0);

  const Tokens all = {tokens, count};
  Speller speller(all, blocks, order, codebook.codes);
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
    if (static_cast<std::uint8_t>(length) < kTooLong) [[likely]] {
      writer.put_top(bits & ~std::uint64_t{0xFF}, length);
    } else {
      out = writer;
      spell_quad(speller, i, table, entries.data(), out);
      writer = out;
    }
  }
  if (const int tag = tokens[count - 1].tag; tag % kChromaTag != kLastPlace)
    writer.put({codebook.codes[tag / kChromaTag][jpeg::kEndOfBlock], {}});
  out = writer;
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
