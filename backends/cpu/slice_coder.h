#pragma once

#include <cstddef>
#include <memory>

#include "backends/cpu/kernels.h"
#include "encoder/jpeg/job.h"

namespace mjpegd::cpu {

/// A coded slice is a piece for each restart interval that it touches: a count of bits, and then
/// those bits, unstuffed and padded to a whole byte.
using PieceBits = std::uint32_t;

/// The room that `SliceCoder::encode` needs for so many blocks.
constexpr std::size_t max_slice_bytes(int blocks) {
  return blocks * (jpeg::kMaxBlockBytes + sizeof(PieceBits) + 1) + jpeg::kStuffOvershoot;
}

/// Appends a coded slice, and the markers that fall in it or at its end.
void merge_slice(const jpeg::Job& job, jpeg::McuRange mcus, std::uint8_t* slice,
                 jpeg::Merger& merger);

/// Takes slices of frames through the kernels, a run at a time. Each worker has its own.
class SliceCoder {
 public:
  explicit SliceCoder(const Kernels& kernels) : kernels_(kernels) {}

  /// Returns the bytes that it wrote.
  std::size_t encode(const jpeg::Job& job, jpeg::McuRange mcus, std::uint8_t* slice);

  /// Adds a patch's symbols to `histogram`.
  void survey(const jpeg::Job& job, jpeg::McuRange patch, jpeg::Histogram& histogram);

 private:
  Blocks blocks_{};
  Codebook codebook_{};
  const Kernels& kernels_;
  std::shared_ptr<const jpeg::HuffmanTables> huffman_;  ///< What `codebook_` holds.
};

}  // namespace mjpegd::cpu
