#pragma once

#include <cstddef>
#include <memory>

#include "backends/cpu/kernels.h"
#include "encoder/jpeg/coded_regions.h"
#include "encoder/jpeg/job.h"
#include "encoder/jpeg/reuse.h"

namespace mjpegd::cpu {

/// A coded slice is a series of pieces, none of which crosses a restart marker. Each is this, and
/// then its bits, unstuffed and padded to a whole byte.
struct PieceHead {
  int mcus = 0;
  std::uint32_t bits = 0;
};

/// The room that `SliceCoder::encode` needs for so many blocks.
constexpr std::size_t max_slice_bytes(int blocks) {
  return blocks * (jpeg::kMaxBlockBytes + sizeof(PieceHead) + 1) + jpeg::kStuffOvershoot;
}

/// Appends a coded slice, and the markers that fall in it or at its end.
void merge_slice(const jpeg::Job& job, jpeg::McuRange mcus, std::uint8_t* slice,
                 jpeg::Merger& merger);

/// Takes slices of frames through the kernels, a run at a time. Each worker has its own.
class SliceCoder {
 public:
  explicit SliceCoder(const Kernels& kernels) : kernels_(kernels) {}

  struct Coded {
    jpeg::CodedSize all;
    jpeg::CodedSize reused;
  };

  /// `mcus` are whole rows. `regions` may be null.
  Coded encode(const jpeg::Job& job, jpeg::McuRange mcus, std::uint8_t* slice,
               jpeg::CodedRegions* regions);

  /// Adds a patch's symbols to `histogram`.
  void survey(const jpeg::Job& job, jpeg::McuRange patch, jpeg::Histogram& histogram);

 private:
  // Each of these writes at `out_`, and moves that and the predictors on.
  void code_pieces(const jpeg::Job& job, jpeg::McuRange mcus);
  /// Returns what it did not have to code.
  jpeg::CodedSize code_changes(const jpeg::Job& job, int row, jpeg::CodedRegions& regions);

  Blocks blocks_{};
  Codebook codebook_{};
  const Kernels& kernels_;
  std::uint8_t* out_ = nullptr;
  jpeg::Predictors predictors_{};
  std::shared_ptr<const jpeg::HuffmanTables> huffman_;  ///< What `codebook_` holds.
};

}  // namespace mjpegd::cpu
