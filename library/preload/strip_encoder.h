#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "backends/cpu/kernels.h"
#include "encoder/base/pixel_format.h"
#include "encoder/jpeg/coded_regions.h"
#include "library/preload/host.h"
#include "library/preload/scan_writer.h"
#include "library/preload/symbol_log.h"
#include "library/preload/tables.h"

namespace mjpegd::preload {

/// What a program has asked libjpeg for, in the kernels' terms.
struct Request {
  int width = 0;
  int height = 0;
  PixelFormat pixels;
  Sampling sampling = Sampling::gray;
  int restart = 0;  ///< MCUs between restart markers, or 0 for none.
  jpeg::Quantizers quantizers;
  HuffmanPairs tables;
  std::optional<jpeg::Codes> codes;  ///< Empty if the tables are to be fitted to the picture.
};

/// Encodes one picture's scan on the caller's thread, a strip at a time. A strip is a row of MCUs.
class StripEncoder {
 public:
  StripEncoder(Host host, const cpu::Kernels& kernels, const Request& request);

  /// Returns how many rows it took. If the destination suspends, the caller must come back, so the
  /// strip's last row counts as taken only once the strip's bytes are out.
  unsigned add_rows(std::span<const abi::Row> rows);

  /// Takes a strip of each plane. False if the destination suspends: the same strip comes again.
  bool add_planes(const abi::Row* const* planes);

  /// If the tables are to be fitted, it does so, has `master` write them, and writes the scan.
  void finish(abi::Master& master, abi::Common& object);

 private:
  [[nodiscard]] int strip_rows() const;
  void copy_row(int plane, int y, abi::Row row);
  /// The strip where it lies in the caller's memory, if the kernels can read it there.
  [[nodiscard]] std::optional<jpeg::Source> in_place(std::span<const abi::Row> rows) const;
  void encode_copy();
  void encode(const jpeg::Source& strip);
  void code_run(cpu::ScanOrder order, jpeg::Predictors dc);
  void match_flat_colours(const jpeg::Source& strip, int first, cpu::ScanOrder order,
                          const jpeg::Predictors& before);
  void blank_outside(const jpeg::Source& strip, jpeg::McuRange mcus);

  cpu::Blocks blocks_{};
  Request request_;
  Host host_;
  const cpu::Kernels& kernels_;
  jpeg::Source copy_;  ///< It describes the buffer in which a strip's rows are gathered.
  ScanWriter writer_;
  // Exactly one of these two is set.
  const cpu::Codebook* codebook_ = nullptr;
  SymbolLog* log_ = nullptr;

  jpeg::Predictors predictors_{};
  int until_restart_;  ///< In MCUs.
  int rows_left_;      ///< From the top of this strip.
  int rows_copied_ = 0;
  bool suspended_ = false;
};

}  // namespace mjpegd::preload
