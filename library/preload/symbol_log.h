#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/kernels.h"
#include "library/preload/host.h"
#include "library/preload/scan_writer.h"

namespace mjpegd::preload {

/// Keeps and counts a picture's symbols, for Huffman tables that are fitted to them afterwards.
class SymbolLog {
 public:
  explicit SymbolLog(Host host) : host_(host), first_(new_page()), last_(first_) {}

  void add(const cpu::Blocks& blocks, cpu::ScanOrder order);
  void restart();

  [[nodiscard]] const jpeg::Histogram& histogram() const { return histogram_; }

  /// Writes all the symbols. `writer` must have room for a run. False if its destination suspends.
  [[nodiscard]] bool replay(const jpeg::Codes& codes, ScanWriter& writer) const;

 private:
  /// A table class, a symbol, and 16 bits for the bits that follow the symbol's code.
  using Entry = std::uint32_t;
  static constexpr Entry kRestart = ~Entry{0};

  struct Page {
    Page* next = nullptr;
    std::size_t count = 0;
    std::array<Entry, 1 << 16> entries;
  };

  [[nodiscard]] Page* new_page() const;
  /// Where the next entries go. There is room for a run's.
  Entry* room();

  Host host_;
  Page* first_;
  Page* last_;
  jpeg::Histogram histogram_{};
};

}  // namespace mjpegd::preload
