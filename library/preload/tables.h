#pragma once

// From libjpeg's tables to the kernels', and back.

#include <array>
#include <optional>

#include "backends/cpu/kernels.h"
#include "library/preload/host.h"

namespace mjpegd::preload {

/// The Huffman tables of one table class.
struct HuffmanPair {
  abi::HuffmanTable* dc = nullptr;
  abi::HuffmanTable* ac = nullptr;

  bool operator==(const HuffmanPair&) const = default;
};

/// A grey picture has the same pair twice.
using HuffmanPairs = std::array<HuffmanPair, jpeg::kTableClasses>;

/// Empty if a step does not fit a byte.
std::optional<jpeg::Quantizer> quantizer_for(const abi::QuantizationTable& table, int table_class);

/// Empty unless the tables have a code for every legal symbol, of a kind that the kernels can
/// write.
std::optional<jpeg::Codes> codes_for(const HuffmanPairs& tables);

/// The codes as `kernels` look them up. It lasts at least as long as the host's picture.
const cpu::Codebook& codebook_for(const jpeg::Codes& codes, const cpu::Kernels& kernels, Host host);

/// Replaces the tables with ones that are fitted to the symbols, and gives their codes. Empty if
/// there is no memory for that.
std::optional<jpeg::Codes> fit_tables(const jpeg::Histogram& histogram, const HuffmanPairs& tables);

}  // namespace mjpegd::preload
