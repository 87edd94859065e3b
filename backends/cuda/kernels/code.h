#pragma once

// The two kernels that read pixels. Each is a struct: its members are its shared memory.

#include "backends/cuda/kernels/tile.h"

namespace mjpegd::cuda {

/// Adds the symbols of each of the survey's patches to the histogram.
struct SurveyPatches {
  static constexpr int kMaxThreads = kMaxTileThreads;
  static constexpr int kBlocksAtOnce = 2;  ///< On a multiprocessor: this sets the register budget.
  static int blocks(const Work& work) { return work.survey.patches(); }
  static int threads(const Work& work) { return Tile::threads(work); }

  Tile tile;
  jpeg::Histogram counts;

  template <class Block>
  MJPEGD_DEVICE void run(const Block& block, const Work& work) {
    const auto each_symbol = [&](auto visit) {
      block.each([&](int thread) {
        for (int i = thread; i < jpeg::kTableClasses * jpeg::kSymbols; i += block.threads()) {
          visit(counts[i / jpeg::kSymbols][i % jpeg::kSymbols],
                (*work.histogram)[i / jpeg::kSymbols][i % jpeg::kSymbols]);
        }
      });
    };
    const jpeg::McuRange patch = work.survey.patch(block.index());
    each_symbol([](std::uint32_t& ours, std::uint32_t& /*all*/) { ours = 0; });
    tile.transform(block, work, patch, /*predicted=*/false);
    block.each([&](int thread) {
      if (!Tile::has_block(patch, thread)) return;
      auto& own = counts[Tile::table_class(work, thread)];
      tile.symbols(work, thread,
                   [&](int symbol, jpeg::Amplitude /*amplitude*/) { atomicAdd(&own[symbol], 1U); });
    });
    each_symbol([](std::uint32_t& ours, std::uint32_t& all) {
      if (ours != 0) atomicAdd(&all, ours);
    });
  }
};

/// Writes bits from any offset into zeroed words, whose first and last it shares with neighbours.
class WordWriter {
 public:
  MJPEGD_DEVICE WordWriter(std::uint32_t* words, std::uint32_t offset)
      : next_(words + offset / 32), count_(offset % 32) {}

  MJPEGD_DEVICE void put(jpeg::CodeWord word) {
    pending_ = pending_ << word.length | word.bits;
    count_ += word.length;
    if (count_ >= 32) {
      count_ -= 32;
      atomicOr(next_++, static_cast<std::uint32_t>(pending_ >> count_));
    }
  }

  MJPEGD_DEVICE void finish() {
    if (count_ > 0) atomicOr(next_, static_cast<std::uint32_t>(pending_ << (32 - count_)));
  }

 private:
  std::uint32_t* next_;
  std::uint64_t pending_ = 0;
  std::uint32_t count_;
};

/// Pixels in, each tile's bits out: no sample or coefficient ever reaches device memory.
struct CodeTiles {
  static constexpr int kMaxThreads = kMaxTileThreads;
  static constexpr int kBlocksAtOnce = 3;
  static int blocks(const Work& work) { return work.tiling.tiles(); }
  static int threads(const Work& work) { return Tile::threads(work); }

  Tile tile;
  Scan<std::uint32_t, kMaxThreads> lengths;  ///< In the order of the scan.
  TileTally<kMaxThreads> tally;

  template <class Block>
  MJPEGD_DEVICE void run(const Block& block, const Work& work) {
    const jpeg::McuRange mcus = work.tiling.tile(block.index());
    const auto place = [&](int thread) {
      return thread % kWarp * work.source.mcu_blocks() + thread / kWarp;
    };
    tile.transform(block, work, mcus, /*predicted=*/mcus.first % work.tiling.interval != 0);

    block.each([&](int thread) {
      std::uint32_t length = 0;
      if (Tile::has_block(mcus, thread))
        tile.code_words(work, thread, [&](jpeg::CodeWord word) { length += word.length; });
      lengths.values[place(thread)] = length;
    });
    lengths.run(block);

    const std::uint32_t bits = lengths.total();
    std::uint32_t* words = work.words + block.index() * work.tile_words;
    block.each([&](int thread) {
      for (std::uint32_t i = thread; i < divide_up(bits, 32U); i += block.threads()) words[i] = 0;
    });
    block.each([&](int thread) {
      if (!Tile::has_block(mcus, thread)) return;
      WordWriter writer(words, lengths.before(place(thread)));
      tile.code_words(work, thread, [&](jpeg::CodeWord word) { writer.put(word); });
      writer.finish();
    });
    tally.add(block, work, work.bits, bits);
  }
};

}  // namespace mjpegd::cuda
