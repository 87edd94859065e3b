#pragma once

#include "backends/cuda/kernels/load.h"
#include "encoder/jpeg/dct.h"
#include "encoder/jpeg/deringing.h"

namespace mjpegd::cuda {

/// Up to 31 MCUs in shared memory, from pixels to symbols. A thread takes one block, whole, through
/// its registers: lane 0 in the MCU before the tile, lane 1 in the tile's first, and so on.
class Tile {
 public:
  static int threads(const Work& work) { return kWarp * work.source.mcu_blocks(); }

  template <class Block>
  MJPEGD_DEVICE void transform(const Block& block, const Work& work, jpeg::McuRange mcus,
                               bool predicted) {
    const auto has_mcu = [&](int lane) { return lane == 0 ? predicted : lane <= mcus.count; };
    block.each([&](int thread) {
      for (int i = thread; i < static_cast<int>(sizeof tables_ / sizeof(uint4));
           i += block.threads()) {
        reinterpret_cast<uint4*>(&tables_)[i] = reinterpret_cast<const uint4*>(work.tables)[i];
      }
      const int lane = thread % kWarp;
      if (has_mcu(lane))
        McuLoader(work, mcus.first - 1 + lane, lane, cells_)
            .load(thread / kWarp, block.threads() / kWarp);
    });
    block.each([&](int thread) {
      if (has_mcu(thread % kWarp)) {
        transform_block(thread, tables_.quantizers[table_class(work, thread)]);
      } else {
        cells_[0][thread].pairs[0] = 0;
      }
    });
  }

  MJPEGD_DEVICE static bool has_block(jpeg::McuRange mcus, int thread) {
    return thread % kWarp != 0 && thread % kWarp <= mcus.count;
  }

  MJPEGD_DEVICE static int table_class(const Work& work, int thread) {
    return thread / kWarp < work.source.luma_blocks() ? 0 : 1;
  }

  /// Calls `emit(symbol, amplitude)` for the symbols of a thread's block.
  template <class Emit>
  MJPEGD_DEVICE void symbols(const Work& work, int thread, Emit emit) const {
    // The block before is in the warp before, unless this is its MCU's first of a component.
    const int warp = thread / kWarp;
    const int luma_blocks = work.source.luma_blocks();
    const int before = warp == 0            ? thread - 1 + (luma_blocks - 1) * kWarp
                       : warp < luma_blocks ? thread - kWarp
                                            : thread - 1;
    const int dc = cells_[0][thread][0] - cells_[0][before][0];
    jpeg::emit_block(
        nonzero_[thread], dc, [&](int k) { return cells_[k / 8][thread][k % 8]; }, emit);
  }

  template <class Emit>
  MJPEGD_DEVICE void code_words(const Work& work, int thread, Emit emit) const {
    const auto& codes = tables_.codes[table_class(work, thread)];
    symbols(work, thread, [&](int symbol, jpeg::Amplitude amplitude) {
      emit(jpeg::CodeWord(codes[symbol], amplitude));
    });
  }

 private:
  /// It works a row at a time in shared memory, since the DCT leaves no register to spare.
  MJPEGD_DEVICE void dering_block(int thread, int overshoot) {
    std::uint32_t two_sums = 0;
    MJPEGD_ROLLED
    for (int y = 0; y < 8; ++y) {
      const Eight row = cells_[y][thread];
      two_sums += row.pairs[0] + row.pairs[1] + row.pairs[2] + row.pairs[3];
    }
    const jpeg::Deringer dering(static_cast<int>((two_sums & 0xFFFF) + (two_sums >> 16)),
                                overshoot);
    MJPEGD_ROLLED
    for (int y = 0; y < 8; ++y) {
      const Eight row = cells_[y][thread];
      cells_[y][thread] = Eight::of([&](int x) { return dering(row[x]); });
    }
  }

  /// Replaces a thread's samples with its coefficients, in zigzag order.
  MJPEGD_DEVICE void transform_block(int thread, const jpeg::Quantizer& quantizer) {
    constexpr auto kZigzag = jpeg::kZigzag;
    if (quantizer.overshoot > 0) dering_block(thread, quantizer.overshoot);
    std::array<int, jpeg::kBlockSize> values;
    MJPEGD_UNROLL
    for (int y = 0; y < 8; ++y) {
      const Eight row = cells_[y][thread];
      MJPEGD_UNROLL
      for (int x = 0; x < 8; ++x) values[8 * x + y] = row[x];
    }
    jpeg::dct(values.data());
    quantizer(values.data());

    std::uint64_t nonzero = 0;
    MJPEGD_UNROLL
    for (int k = 0; k < jpeg::kBlockSize; ++k) {
      if (values[kZigzag[k]] != 0) nonzero |= std::uint64_t{1} << k;
    }
    nonzero_[thread] = nonzero;
    MJPEGD_UNROLL
    for (int row = 0; row < 8; ++row)
      cells_[row][thread] = Eight::of([&](int i) { return values[kZigzag[8 * row + i]]; });
  }

  Cells cells_;
  Tables tables_;
  std::array<std::uint64_t, kMaxTileThreads> nonzero_;
};

}  // namespace mjpegd::cuda
