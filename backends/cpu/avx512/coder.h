#pragma once

// Entropy coding, 64 tokens at a time, with the Huffman tables in registers. A block's last place
// is always a token here: a zero in it is the end of block.

#include "backends/cpu/simd/tokens.h"

namespace mjpegd::cpu::MJPEGD_ISA {

constexpr std::uint64_t kLastPlaceBit = std::uint64_t{1} << kLastPlace;

MJPEGD_INLINE __mmask64 is_dc(__m512i tags) {
  return _mm512_testn_epi8_mask(tags, every_byte(kLastPlace));
}

MJPEGD_INLINE __mmask64 is_large(__m512i magnitudes) {
  return _mm512_cmpge_epu8_mask(magnitudes, every_byte(jpeg::kLargeCoefficient));
}

struct Tokens {
  static constexpr std::size_t kMarked = 64;
  static constexpr std::size_t kRoom = kMaxTokens + 64;

  alignas(64) std::array<std::int8_t, kRoom> values;
  alignas(
      64) std::array<std::uint8_t, 64 + kRoom> tag_store;  ///< The first token has one before it.
  std::size_t count;

  std::uint8_t* tags() { return &tag_store[64]; }
  [[nodiscard]] const std::uint8_t* tags() const { return &tag_store[64]; }

  Token operator[](std::ptrdiff_t index) const {
    return {tags()[index], index < 0 ? std::int8_t{0} : values[index]};
  }

  [[nodiscard]] MJPEGD_INLINE Marks marks(std::size_t first) const {
    return {is_large(_mm512_abs_epi8(Vec::load(&values[first]).v)),
            is_dc(Vec::load(tags() + first).v)};
  }
};

/// Moves the bytes that `kept` picks to the front. On Zen 4 and 5, the form that zeroes the rest
/// waits for its destination's old value, which would chain each block to the one before.
MJPEGD_INLINE Vec compress(Vec bytes, std::uint64_t kept) {
  return Vec(_mm512_mask_compress_epi8(bytes.v, kept, bytes.v));
}

MJPEGD_INLINE void tokenize(const Blocks& blocks, ScanOrder order, Tokens& tokens) {
  alignas(64) static constexpr auto kTags =
      tabulate<std::uint8_t, 2 * kChromaTag>([](int i) { return i; });
  std::size_t count = 0;
  tokens.tags()[-1] = kLastPlace;
  for (const std::size_t slot : order) {
    const std::uint64_t kept = blocks.nonzero[slot] | kLastPlaceBit;
    const Vec tags = Vec::load(&kTags[slot / Blocks::kFirstChromaSlot * kChromaTag]);
    const Vec values = Vec::load(&blocks.narrow[slot * jpeg::kBlockSize]);
    const Vec kept_tags = compress(tags, kept);
    const Vec kept_values = compress(values, kept);
    const std::size_t added = std::popcount(kept);
    // A store of 64 bytes nearly always straddles two cache lines, and few blocks need one.
    if (added <= 32) [[likely]] {
      kept_tags.store_low_half(tokens.tags() + count);
      kept_values.store_low_half(&tokens.values[count]);
    } else {
      kept_tags.store(tokens.tags() + count);
      kept_values.store(&tokens.values[count]);
    }
    count += added;
  }
  tokens.count = count;
}

/// A byte for each of 128 keys.
struct Lookup {
  __m512i low;
  __m512i high;

  MJPEGD_INLINE explicit Lookup(const std::uint8_t* table)
      : low(Vec::load(table).v), high(Vec::load(table + 64).v) {}
  MJPEGD_INLINE __m512i operator()(__m512i keys) const {
    return _mm512_permutex2var_epi8(low, keys, high);
  }
};

// A symbol's key is 16 * size + run. With no size, keys 1 to 8 are free for DC's sizes 0 to 7.
// A canonical code is (1 << length) - gap, and as there are few symbols the gap fits a byte.
constexpr int kKeys = 128;
constexpr int kFirstDcKey = 1;
constexpr int lengths_at(int table_class) { return 2 * table_class * kKeys; }
constexpr int gaps_at(int table_class) { return lengths_at(table_class) + kKeys; }

inline void arrange(Codebook& codebook) {
  auto* tables = reinterpret_cast<std::uint8_t*>(codebook.arranged.data());
  for (int c = 0; c < jpeg::kTableClasses; ++c) {
    for (int key = 0; key < kKeys; ++key) {
      const bool dc = key >= kFirstDcKey && key < 16;
      const jpeg::Code code = codebook.codes[c][dc ? jpeg::dc_symbol(key - kFirstDcKey)
                                                   : jpeg::ac_symbol(key % 16, key / 16)];
      tables[lengths_at(c) + key] = static_cast<std::uint8_t>(code.length);
      tables[gaps_at(c) + key] = static_cast<std::uint8_t>((1 << code.length) - code.bits);
    }
  }
}

/// Joins each four code words into one, at the top of 64 bits. `words` are their low 16 bits: above
/// those, a code word is all ones. A funnel shift takes just the bits that the length asks for.
MJPEGD_INLINE __m512i join_quads(__m512i words, __m512i lengths) {
  const __m512i even = _mm512_or_si512(words, _mm512_set1_epi32(~0xFFFF));
  const __m512i odd = _mm512_srai_epi32(words, 16);
  __m512i quad = _mm512_setzero_si512();
  quad = _mm512_shrdv_epi64(quad, _mm512_srli_epi64(odd, 32), _mm512_srli_epi64(lengths, 48));
  quad = _mm512_shrdv_epi64(quad, _mm512_srli_epi64(even, 32), _mm512_srli_epi64(lengths, 32));
  quad = _mm512_shrdv_epi64(quad, odd, _mm512_srli_epi64(lengths, 16));
  return _mm512_shrdv_epi64(quad, even, lengths);
}

struct Quads {
  alignas(64) std::array<std::uint64_t, Tokens::kRoom / 4> bits;
  alignas(64) std::array<std::uint32_t, Tokens::kRoom / 4> lengths;
};

/// The code words of 64 tokens.
struct Words {
  // The low 16 bits of each word. Of every 16 tokens, the first eight are in `low`.
  __m512i low;
  __m512i high;
  __m512i lengths;  ///< A byte for each token.
};

class WordMaker {
 public:
  MJPEGD_INLINE explicit WordMaker(const Codebook& codebook)
      : WordMaker(reinterpret_cast<const std::uint8_t*>(codebook.arranged.data())) {}

  MJPEGD_INLINE Words operator()(const Tokens& tokens, std::size_t first) const {
    static constexpr auto kMinusPowers =
        tabulate<std::int8_t, 16>([](int size) { return -(1 << size % 8); });
    const __m512i one = every_byte(1);
    const __m512i value = Vec::load(&tokens.values[first]).v;
    const __m512i tag = Vec::load(tokens.tags() + first).v;
    const __m512i magnitude = _mm512_abs_epi8(value);
    const __m512i size = size_of_(magnitude);
    const __m512i advance = _mm512_sub_epi8(tag, Vec::load(tokens.tags() + first - 1).v);
    const __m512i run = _mm512_maskz_sub_epi8(_mm512_test_epi8_mask(value, value), advance, one);
    const __m512i key = _mm512_mask_add_epi8(_mm512_add_epi8(_mm512_slli_epi16(size, 4), run),
                                             is_dc(tag), size, every_byte(kFirstDcKey));

    const __mmask64 is_chroma = _mm512_test_epi8_mask(tag, every_byte(kChromaTag));
    const __m512i gap = _mm512_mask_blend_epi8(is_chroma, luma_gap_(key), chroma_gap_(key));
    __m512i length = _mm512_add_epi8(
        _mm512_mask_blend_epi8(is_chroma, luma_length_(key), chroma_length_(key)), size);
    length = _mm512_mask_mov_epi8(length, is_large(magnitude), every_byte(kLargeValue));
    // Runs of 16 to 62 have one of these two bits; from one block to the next, a run has neither.
    length = _mm512_mask_mov_epi8(length, _mm512_test_epi8_mask(run, every_byte(0x30)),
                                  every_byte(kLongRun));
    if (const std::size_t rest = tokens.count - first; rest < 64)
      length = _mm512_maskz_mov_epi8((std::uint64_t{1} << rest) - 1, length);

    // Each word is extra - (gap << size), from one multiply-add.
    const __m512i minus_power = _mm512_shuffle_epi8(Vec::broadcast(kMinusPowers.data()).v, size);
    const __m512i extra = _mm512_andnot_si512(
        minus_power, _mm512_mask_sub_epi8(value, _mm512_movepi8_mask(value), value, one));
    return {_mm512_maddubs_epi16(_mm512_unpacklo_epi8(gap, extra),
                                 _mm512_unpacklo_epi8(minus_power, one)),
            _mm512_maddubs_epi16(_mm512_unpackhi_epi8(gap, extra),
                                 _mm512_unpackhi_epi8(minus_power, one)),
            length};
  }

 private:
  static constexpr auto kSizes =
      tabulate<std::uint8_t, kKeys>([](unsigned i) { return std::bit_width(i); });

  MJPEGD_INLINE explicit WordMaker(const std::uint8_t* tables)
      : size_of_(kSizes.data()),
        luma_length_(tables + lengths_at(0)),
        chroma_length_(tables + lengths_at(1)),
        luma_gap_(tables + gaps_at(0)),
        chroma_gap_(tables + gaps_at(1)) {}

  Lookup size_of_;
  Lookup luma_length_;
  Lookup chroma_length_;
  Lookup luma_gap_;
  Lookup chroma_gap_;
};

MJPEGD_INLINE void code_quads(const Tokens& tokens, const Codebook& codebook, Quads& quads) {
  const WordMaker words_of(codebook);
  const __m512i zero = _mm512_setzero_si512();
  for (std::size_t i = 0, count = tokens.count; i < count; i += 64) {
    const Words words = words_of(tokens, i);
    const __m512i low = join_quads(words.low, _mm512_unpacklo_epi8(words.lengths, zero));
    const __m512i high = join_quads(words.high, _mm512_unpackhi_epi8(words.lengths, zero));
    Vec(_mm512_permutex2var_epi64(low, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), high))
        .store(&quads.bits[i / 4]);
    Vec(_mm512_permutex2var_epi64(low, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), high))
        .store(&quads.bits[i / 4 + 8]);
    Vec(_mm512_madd_epi16(_mm512_maddubs_epi16(words.lengths, every_byte(1)), Vec(1).v))
        .store(&quads.lengths[i / 4]);
  }
}

/// It makes the quad's words again, since to keep all words would slow the quads that fit.
[[gnu::noinline]] inline void spell_quad(Speller<Tokens>& speller, const Tokens& tokens,
                                         const Codebook& codebook, std::size_t first,
                                         jpeg::BitWriter& out) {
  const Words made = WordMaker(codebook)(tokens, first);
  const auto low_bits =
      static_cast<std::uint64_t>(_mm_cvtsi128_si64(_mm512_castsi512_si128(made.low)));
  const auto lengths =
      static_cast<std::uint64_t>(_mm_cvtsi128_si64(_mm512_castsi512_si128(made.lengths)));
  std::array<Word, 4> words;
  MJPEGD_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    const Word length = lengths >> 8 * i & 0xFF;
    // Two shifts leave nothing of a word that has no length.
    words[i] = ((low_bits >> 16 * i | ~Word{0xFFFF}) << (63 - length) << 1 & ~Word{0xFF}) | length;
  }
  jpeg::BitWriter writer = out;
  speller.spell(first, words, writer);
  out = writer;
}

inline void code(const Blocks& blocks, ScanOrder order, const Codebook& codebook,
                 jpeg::BitWriter& out) {
  Tokens tokens;
  Quads quads;
  tokenize(blocks, order, tokens);
  code_quads(tokens, codebook, quads);

  Speller speller(tokens, blocks, order, codebook.codes);
  jpeg::BitWriter writer = out;
  const std::size_t count = divide_up<std::size_t>(tokens.count, 4);
#pragma GCC unroll 2
  for (std::size_t i = 0; i < count; ++i) {
    if (quads.lengths[i] < kTooLong) [[likely]] {
      writer.put_top(quads.bits[i], quads.lengths[i]);
    } else {
      out = writer;
      spell_quad(speller, tokens, codebook, 4 * i, out);
      writer = out;
    }
  }
  out = writer;
}

/// jpeg::Stuff: every byte gets a zero after it, and the zeros that follow no FF are squeezed out.
inline std::uint8_t* stuff(const std::uint8_t* in, std::size_t count, int shift,
                           std::uint8_t* out) {
  constexpr std::uint64_t kEvenBytes = 0x5555'5555'5555'5555;
  static constexpr auto kPairs =
      tabulate<std::uint8_t, 64>([](int i) { return i / 2 + 1 - i % 2; });
  const __m512i pairs = Vec::load(kPairs.data()).v;
  for (std::size_t done = 0; done < count; done += 32) {
    const Vec bytes =
        (Vec(_mm512_permutexvar_epi8(pairs, Vec::load(in + done - 1).v)) >> shift) & Vec(0xFF);
    std::uint64_t kept = _mm512_cmpeq_epi8_mask(bytes.v, every_byte(0xFF)) << 1 | kEvenBytes;
    if (count - done < 32) kept &= (std::uint64_t{1} << 2 * (count - done)) - 1;
    compress(bytes, kept).store(out);
    out += std::popcount(kept);
  }
  return out;
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
