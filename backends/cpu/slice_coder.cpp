#include "backends/cpu/slice_coder.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/run_transformer.h"
#include "encoder/jpeg/markers.h"

namespace mjpegd::cpu {
namespace {

/// Takes off `mcus` those that are in the same restart interval as the first.
jpeg::McuRange take_piece(jpeg::McuRange& mcus, int interval) {
  const jpeg::McuRange piece = {mcus.first, std::min(mcus.count, interval - mcus.first % interval)};
  mcus = {piece.end(), mcus.count - piece.count};
  return piece;
}

}  // namespace

void merge_slice(const jpeg::Job& job, jpeg::McuRange mcus, std::uint8_t* slice,
                 jpeg::Merger& merger) {
  while (mcus.count > 0) {
    const jpeg::McuRange piece = take_piece(mcus, job.interval());
    PieceBits bits = 0;
    std::memcpy(&bits, slice, sizeof bits);
    merger.append(slice + sizeof bits, bits);
    slice += sizeof bits + bits / 8 + 1;
    const bool last = piece.end() == job.source().mcus();
    if (last || piece.end() % job.interval() == 0) {
      merger.close_interval(jpeg::closing_marker(piece.first / job.interval(), last));
    }
  }
}

std::size_t SliceCoder::encode(const jpeg::Job& job, jpeg::McuRange mcus, std::uint8_t* slice) {
  const std::uint8_t* const first_byte = slice;
  if (huffman_ != job.pass().huffman) {
    huffman_ = job.pass().huffman;
    codebook_.codes = huffman_->codes;
    kernels_.arrange(codebook_);
  }
  while (mcus.count > 0) {
    const jpeg::McuRange piece = take_piece(mcus, job.interval());
    RunTransformer runs(kernels_, job, piece);
    if (piece.first % job.interval() != 0) runs.predict_from_previous(blocks_);
    std::uint8_t* start = slice + sizeof(PieceBits);
    jpeg::BitWriter writer{start};
    while (!runs.done()) kernels_.code(blocks_, runs.next(blocks_), codebook_, writer);
    const auto bits = static_cast<PieceBits>(8 * (writer.next - start) + writer.count);
    std::memcpy(slice, &bits, sizeof bits);
    slice = writer.next + 1;
  }
  return static_cast<std::size_t>(slice - first_byte);
}

void SliceCoder::survey(const jpeg::Job& job, jpeg::McuRange patch, jpeg::Histogram& histogram) {
  for (RunTransformer runs(kernels_, job, patch); !runs.done();) {
    for (const int slot : runs.next(blocks_)) {
      auto& counts = histogram[slot / Blocks::kFirstChromaSlot];
      jpeg::emit_block(
          blocks_.nonzero[slot], blocks_.coefficient(slot, 0),
          [&](int k) { return blocks_.coefficient(slot, k); },
          [&](int symbol, jpeg::Amplitude /*amplitude*/) { ++counts[symbol]; });
    }
  }
}

}  // namespace mjpegd::cpu
