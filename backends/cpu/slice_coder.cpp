#include "backends/cpu/slice_coder.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/run_transformer.h"
#include "encoder/jpeg/markers.h"

namespace mjpegd::cpu {
namespace {

std::size_t blocks_in(const jpeg::Job& job, jpeg::McuRange mcus) {
  return static_cast<std::size_t>(mcus.count) * job.source().mcu_blocks();
}

/// Takes off `mcus` those that are in the same restart interval as the first.
jpeg::McuRange take_piece(jpeg::McuRange& mcus, int interval) {
  const jpeg::McuRange piece = {mcus.first, std::min(mcus.count, interval - mcus.first % interval)};
  mcus = {piece.end(), mcus.count - piece.count};
  return piece;
}

}  // namespace

void merge_slice(const jpeg::Job& job, jpeg::McuRange mcus, std::uint8_t* slice,
                 jpeg::Merger& merger) {
  for (int done = mcus.first; done < mcus.end();) {
    PieceHead head;
    std::memcpy(&head, slice, sizeof head);
    merger.append(slice + sizeof head, head.bits);
    slice += sizeof head + head.bits / 8 + 1;
    done += head.mcus;

    const bool last = done == job.source().mcus();
    if (last || done % job.interval() == 0)
      merger.close_interval(jpeg::closing_marker((done - 1) / job.interval(), last));
  }
}

SliceCoder::Coded SliceCoder::encode(const jpeg::Job& job, jpeg::McuRange mcus, std::uint8_t* slice,
                                     jpeg::CodedRegions* regions) {
  if (huffman_ != job.pass().huffman) {
    huffman_ = job.pass().huffman;
    codebook_.codes = huffman_->codes;
    kernels_.arrange(codebook_);
  }
  // To transform the MCU before again is quicker than to wait for the worker that has it.
  predictors_ = {};
  if (mcus.first % job.interval() != 0)
    RunTransformer(kernels_, job.source(), job.pass().quantizers, {mcus.first - 1, 1}, predictors_)
        .next(blocks_);

  out_ = slice;
  jpeg::CodedSize reused;
  if (regions == nullptr) {
    code_pieces(job, mcus);
  } else {
    const int across = job.source().mcus_across();
    for (int row = mcus.first / across; row < mcus.end() / across; ++row)
      reused += code_changes(job, row, *regions);
  }
  return {{blocks_in(job, mcus), static_cast<std::size_t>(out_ - slice)}, reused};
}

void SliceCoder::code_pieces(const jpeg::Job& job, jpeg::McuRange mcus) {
  while (mcus.count > 0) {
    const jpeg::McuRange piece = take_piece(mcus, job.interval());
    std::uint8_t* start = out_ + sizeof(PieceHead);
    jpeg::BitWriter writer{start};
    for (RunTransformer runs(kernels_, job.source(), job.pass().quantizers, piece, predictors_);
         !runs.done();)
      kernels_.code(blocks_, runs.next(blocks_), codebook_, writer);
    if (piece.end() % job.interval() == 0) predictors_ = {};

    const PieceHead head = {piece.count,
                            static_cast<std::uint32_t>(8 * (writer.next - start) + writer.count)};
    std::memcpy(out_, &head, sizeof head);
    out_ = writer.next + 1;
  }
}

jpeg::CodedSize SliceCoder::code_changes(const jpeg::Job& job, int row,
                                         jpeg::CodedRegions& regions) {
  const int across = job.source().mcus_across();
  const int region_mcus = jpeg::CodedRegions::kWidth / job.source().mcu_width(0);
  jpeg::CodedRegions::Row known(regions, job.frame(), row);
  jpeg::CodedSize reused;
  for (int column = 0, left = 0; left < across; ++column, left += region_mcus) {
    const jpeg::McuRange mcus = {row * across + left, std::min(region_mcus, across - left)};
    if (const auto bits = known.find(column, predictors_); !bits.empty()) {
      std::memcpy(out_, bits.data(), bits.size());
      out_ += bits.size();
      reused += {blocks_in(job, mcus), bits.size()};
      continue;
    }
    const jpeg::Predictors before = predictors_;
    std::uint8_t* start = out_;
    code_pieces(job, mcus);
    known.keep(column, before, predictors_, {start, out_});
  }
  return reused;
}

void SliceCoder::survey(const jpeg::Job& job, jpeg::McuRange patch, jpeg::Histogram& histogram) {
  predictors_ = {};
  for (RunTransformer runs(kernels_, job.source(), job.pass().quantizers, patch, predictors_);
       !runs.done();) {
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
