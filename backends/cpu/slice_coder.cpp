#include "backends/cpu/slice_coder.h"

#include <algorithm>
#include <cstring>

#include "encoder/jpeg/markers.h"

namespace mjpegd::cpu {
namespace {

using Order = std::array<std::uint8_t, Blocks::kSlots>;

constexpr Order order_for(int luma_blocks, int components) {
  Order order{};
  auto* next = order.begin();
  for (int mcu = 0; mcu < Run::kMaxWidth / (luma_blocks == 1 ? 8 : 16); ++mcu) {
    for (int i = 0; i < luma_blocks; ++i)
      *next++ = static_cast<std::uint8_t>(mcu * luma_blocks + i);
    for (int c = 1; c < components; ++c)
      *next++ = static_cast<std::uint8_t>(Blocks::kFirstSlot[c] + mcu);
  }
  return order;
}

ScanOrder scan_order(const jpeg::Geometry& geometry, int mcus) {
  // By the blocks in an MCU.
  static constexpr std::array<Order, 7> kOrders = {
      {{}, order_for(1, 1), {}, order_for(1, 3), order_for(2, 3), {}, order_for(4, 3)}};
  return ScanOrder(kOrders[geometry.mcu_blocks()])
      .first(static_cast<std::size_t>(mcus) * geometry.mcu_blocks());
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

ScanOrder SliceCoder::transform_next(const jpeg::Job& job, jpeg::McuRange& mcus) {
  const jpeg::Source& source = job.source();
  const int across = source.mcus_across();
  Run run = {mcus.first % across, mcus.first / across, 0};
  run.mcus = std::min({mcus.count, across - run.column, Run::kMaxWidth / source.mcu_width(0)});
  mcus = {mcus.first + run.mcus, mcus.count - run.mcus};

  kernels_.load(source, run, blocks_);
  for (int c = 0; c < source.components; ++c) {
    const int count = c == 0 ? run.mcus * source.luma_blocks() : run.mcus;
    predictors_[c] = kernels_.transform(blocks_, Blocks::kFirstSlot[c], count,
                                        job.pass().quantizers[std::min(c, 1)], predictors_[c]);
  }
  return scan_order(source, run.mcus);
}

void SliceCoder::encode(const jpeg::Job& job, jpeg::McuRange mcus, std::uint8_t* slice) {
  if (huffman_ != job.pass().huffman) {
    huffman_ = job.pass().huffman;
    codebook_.codes = huffman_->codes;
    kernels_.arrange(codebook_);
  }
  while (mcus.count > 0) {
    jpeg::McuRange piece = take_piece(mcus, job.interval());
    predictors_ = {};
    if (piece.first % job.interval() != 0) {
      // Transforming the MCU before leaves its DCs as predictors, with no wait for its worker.
      jpeg::McuRange before = {piece.first - 1, 1};
      transform_next(job, before);
    }
    std::uint8_t* start = slice + sizeof(PieceBits);
    jpeg::BitWriter writer{start};
    while (piece.count > 0) {
      const ScanOrder order = transform_next(job, piece);
      kernels_.code(blocks_, order, codebook_, writer);
    }
    const auto bits = static_cast<PieceBits>(8 * (writer.next - start) + writer.count);
    std::memcpy(slice, &bits, sizeof bits);
    slice = writer.next + 1;
  }
}

void SliceCoder::survey(const jpeg::Job& job, jpeg::McuRange patch, jpeg::Histogram& histogram) {
  predictors_ = {};
  while (patch.count > 0) {
    for (const int slot : transform_next(job, patch)) {
      auto& counts = histogram[slot / Blocks::kFirstChromaSlot];
      jpeg::emit_block(
          blocks_.nonzero[slot], [&](int k) { return blocks_.coefficient(slot, k); },
          [&](int symbol, jpeg::Amplitude /*amplitude*/) { ++counts[symbol]; });
    }
  }
}

}  // namespace mjpegd::cpu
