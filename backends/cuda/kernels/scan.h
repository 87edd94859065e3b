#pragma once

// Kernels are written as phases. `block.each(phase)` runs `phase(thread)` on every thread of a
// block and then waits for them all, and what one phase hands to the next lies in shared memory.
// Code between phases is the same on every thread, and reads nothing that the next phase writes. So
// the same source runs on a CPU, one thread after another.

#include <cuda_runtime.h>

#include <array>
#include <cstdint>

#include "backends/cuda/work.h"

#define MJPEGD_DEVICE __device__ __forceinline__

namespace mjpegd::cuda {

/// A prefix sum of a value for each thread.
template <class T, int Threads>
struct Scan {
  static constexpr int kGroup = 16;

  std::array<T, Threads> values;
  std::array<T, Threads / kGroup> group_sums;

  template <class Block>
  MJPEGD_DEVICE void run(const Block& block) {
    block.each([&](int group) {
      if (group >= Threads / kGroup) return;
      T sum = 0;
      if (group < block.threads() / kGroup) {
        MJPEGD_UNROLL
        for (int i = 0; i < kGroup; ++i) {
          const T value = values[group * kGroup + i];
          values[group * kGroup + i] = sum;
          sum += value;
        }
      }
      group_sums[group] = sum;
    });
  }

  // After `run`.
  [[nodiscard]] MJPEGD_DEVICE T before(int index) const {
    return groups_before(index / kGroup) + values[index];
  }
  [[nodiscard]] MJPEGD_DEVICE T total() const { return groups_before(Threads / kGroup); }

 private:
  [[nodiscard]] MJPEGD_DEVICE T groups_before(int group) const {
    T sum = 0;
    MJPEGD_UNROLL
    for (int i = 0; i < Threads / kGroup; ++i) sum += i < group ? group_sums[i] : 0;
    return sum;
  }
};

/// Records this tile's size. The block that is last to do so sums them all, which saves a launch.
template <int Threads>
struct TileTally {
  Scan<std::uint64_t, Threads> scan;
  bool last;

  template <class Block>
  MJPEGD_DEVICE void add(const Block& block, const Work& work, TileSums sums, std::uint32_t size) {
    const int tiles = work.tiling.tiles();
    block.each([&](int thread) {
      if (thread != 0) return;
      sums.sizes[block.index()] = size;
      __threadfence();
      last = atomicInc(work.arrivals, tiles - 1) == static_cast<unsigned>(tiles - 1);
      __threadfence();
    });
    if (!last) return;

    const int share = divide_up(tiles, block.threads());
    const auto for_share = [&](int thread, auto visit) {
      // Past this multiprocessor's cache, which does not see the writes of others.
      for (int i = thread * share; i < std::min((thread + 1) * share, tiles); ++i)
        visit(i, __ldcg(&sums.sizes[i]));
    };
    block.each([&](int thread) {
      std::uint64_t sum = 0;
      for_share(thread, [&](int /*tile*/, std::uint32_t tile_size) { sum += tile_size; });
      scan.values[thread] = sum;
    });
    scan.run(block);
    block.each([&](int thread) {
      if (thread == 0) sums.starts[0] = 0;
      std::uint64_t sum = scan.before(thread);
      for_share(thread, [&](int tile, std::uint32_t tile_size) {
        sums.starts[tile + 1] = sum += tile_size;
      });
    });
  }
};

}  // namespace mjpegd::cuda
