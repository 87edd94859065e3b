#include "library/preload/tables.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>

namespace mjpegd::preload {
namespace {

using ClassCodes = std::array<jpeg::Code, jpeg::kSymbols>;

/// The symbol that a table's value stands for, or -1 if baseline JPEG has none such.
int symbol_of(int value, bool dc) {
  if (dc) return value <= jpeg::kMaxDcSize ? jpeg::dc_symbol(value) : -1;
  const int size = value & 0xF;
  const bool legal = size == 0 ? value == jpeg::kEndOfBlock || value == jpeg::kSixteenZeros
                               : size <= jpeg::kMaxAcSize;
  return legal ? value : -1;
}

/// Fills in a table's codes, and says whether it serves. libjpeg has checked that it is a code.
bool read_codes(const abi::HuffmanTable& table, bool dc, ClassCodes& codes) {
  int missing = dc ? jpeg::kMaxDcSize + 1 : 16 * jpeg::kMaxAcSize + 2;
  const auto* value = table.huffval.begin();
  unsigned bits = 0;
  for (std::uint16_t length = 1; length <= jpeg::kLongestCode; ++length, bits <<= 1) {
    for (int i = 0; i < table.bits[length]; ++i, ++bits) {
      const int symbol = symbol_of(*value++, dc);
      if (symbol < 0) continue;
      // The AVX-512 coder keeps a code in a byte, as its distance from the end of its length.
      if (codes[symbol].length > 0 || (1U << length) - bits > 0xFF) return false;
      codes[symbol] = {static_cast<std::uint16_t>(bits), length};
      --missing;
    }
  }
  return missing == 0;
}

/// Leaves out the symbols that were not seen. They come last, so no other code changes.
void write_table(const jpeg::HuffmanSpec& spec, bool dc,
                 const std::array<std::uint32_t, jpeg::kSymbols>& seen, abi::HuffmanTable& table) {
  table = {};
  int index = 0;
  for (int length = 1; length <= jpeg::kLongestCode; ++length) {
    for (int i = 0; i < spec.counts[length - 1]; ++i, ++index) {
      if (seen[symbol_of(spec.values[index], dc)] == 0) return;
      table.huffval[index] = spec.values[index];
      ++table.bits[length];
    }
  }
}

void arrange(const jpeg::Codes& codes, const cpu::Kernels& kernels, cpu::Codebook& codebook) {
  codebook.codes = codes;
  kernels.arrange(codebook);
}

/// Arranging takes longer than a small picture does, and most programs never change their tables.
/// So the first codebook is kept. Nobody waits for it, since a `fork` could make that wait endless.
struct KeptCodebook {
  std::atomic_flag claimed;
  std::atomic<bool> ready;
  cpu::Codebook codebook;
};

}  // namespace

std::optional<jpeg::Quantizer> quantizer_for(const abi::QuantizationTable& table, int table_class) {
  jpeg::QuantizationTables::Steps steps{};
  for (int k = 0; k < jpeg::kBlockSize; ++k) {
    const int step = table.quantval[jpeg::kZigzag[k] % 8 * 8 + jpeg::kZigzag[k] / 8];
    if (step < 1 || step > 0xFF) return std::nullopt;
    steps[k] = static_cast<std::uint8_t>(step);
  }
  return jpeg::Quantizer(steps, table_class, 0, Coding::standard, /*keep_steps=*/true);
}

std::optional<jpeg::Codes> codes_for(const HuffmanPairs& tables) {
  jpeg::Codes codes{};
  for (int c = 0; c < jpeg::kTableClasses; ++c) {
    if (!read_codes(*tables[c].dc, true, codes[c]) || !read_codes(*tables[c].ac, false, codes[c]))
      return std::nullopt;
  }
  return codes;
}

const cpu::Codebook& codebook_for(const jpeg::Codes& codes, const cpu::Kernels& kernels,
                                  Host host) {
  // Grey pictures have one of their own, as their second class repeats the first.
  static constinit std::array<KeptCodebook, 2> all_kept{};
  KeptCodebook& kept = all_kept[std::memcmp(&codes.front(), &codes.back(), sizeof codes[0]) == 0];
  if (!kept.claimed.test() && !kept.claimed.test_and_set()) {
    arrange(codes, kernels, kept.codebook);
    kept.ready = true;
  }
  if (kept.ready && std::memcmp(&codes, &kept.codebook.codes, sizeof codes) == 0)
    return kept.codebook;
  cpu::Codebook& own = *new (host.allocate<cpu::Codebook>()) cpu::Codebook;
  arrange(codes, kernels, own);
  return own;
}

std::optional<jpeg::Codes> fit_tables(const jpeg::Histogram& histogram,
                                      const HuffmanPairs& tables) try {
  const auto fitted = jpeg::HuffmanTables::fitted_to(histogram);
  for (int c = 0; c < (tables[0] == tables[1] ? 1 : 2); ++c) {
    write_table(fitted->dc[c], true, histogram[c], *tables[c].dc);
    write_table(fitted->ac[c], false, histogram[c], *tables[c].ac);
  }
  return fitted->codes;
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

}  // namespace mjpegd::preload
