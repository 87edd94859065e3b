#pragma once

#include "backends/cuda/kernels/scan.h"
#include "encoder/steps/run.h"

namespace mjpegd::cuda {

/// A thread block as the team of encoder/steps/run.h. Its threads form a grid that is laid over
/// each phase's rows and columns as often as it takes.
template <class Block>
class BlockTeam {
 public:
  using Lanes = OneLane;

  struct Columns {
    int own;
    int stride;

    template <class Each>
    MJPEGD_DEVICE void operator()(int first, int end, Each each) const {
      for (int x = first + own; x < end; x += stride) each(x);
    }
    template <class Each>
    MJPEGD_DEVICE void few(int first, int end, Each each) const {
      (*this)(first, end, each);
    }
    template <class Each>
    MJPEGD_DEVICE void wide(int count, Each each) const {
      (*this)(0, count, each);
    }
    /// Other warps fill a GPU's waits.
    MJPEGD_DEVICE static void prefetch(const void* /*bytes*/, int /*count*/) {}
  };

  MJPEGD_DEVICE BlockTeam(const Block& block, Size shape, std::uint8_t* memory)
      : block_(block), shape_(shape), memory_(memory) {}

  template <class Each>
  MJPEGD_DEVICE void rows(int count, Each each) const {
    block_.each([&](int thread) {
      for (int y = thread / shape_.width; y < count; y += shape_.height)
        each(y, Columns{thread % shape_.width, shape_.width});
    });
  }

  template <class Each>
  MJPEGD_DEVICE void each(int count, Each each) const {
    block_.each([&](int thread) { Columns{thread, block_.threads()}(0, count, each); });
  }

  [[nodiscard]] MJPEGD_DEVICE std::uint8_t* scratch() const { return memory_; }

 private:
  const Block& block_;
  Size shape_;
  std::uint8_t* memory_;
};

/// A kernel for each kind of step, with a block for each tile.
template <class Kind>
struct StepKernel {
  static constexpr Size kTile = {64, 16};
  /// A code-block's passes are one thread's work, and other warps would only wait for it.
  static constexpr bool kSerial =
      std::is_same_v<Kind, j2k::CodeBlocks> || std::is_same_v<Kind, j2k::SurveyBlocks>;
  static constexpr int kMaxThreads = kSerial ? kWarp : Tuning::kMostGpuThreads;
  static constexpr int kBlocksAtOnce = 1;

  struct Arguments {
    Kind step;
    Tiles tiles;
    Size shape;
  };

  static Arguments arguments(const Kind& step, Size shape) {
    return {step, tiles_of(step, kTile), kSerial ? Size{kWarp, 1} : shape};
  }
  static int blocks(const Arguments& work) { return work.tiles.count(); }
  static int threads(const Arguments& work) { return work.shape.width * work.shape.height; }

  template <class Block>
  MJPEGD_DEVICE void run(const Block& block, const Arguments& work) {
    run_tile(BlockTeam<Block>(block, work.shape, scratch.data()), work.step,
             work.tiles[block.index()]);
  }

  alignas(Arena::kLine) std::array<std::uint8_t, scratch_bytes(kTile)> scratch;
};

}  // namespace mjpegd::cuda
