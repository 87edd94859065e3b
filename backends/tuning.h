#pragma once

#include "encoder/base/frame_format.h"

namespace mjpegd {

/// How work is cut up. It changes the speed, and never the bytes.
struct Tuning {
  static constexpr int kLeastSlice = 720;
  static constexpr int kMostSlice = 16384;
  /// A tile's sides are multiples of the least.
  static constexpr Size kLeastTile = {32, 8};
  static constexpr Size kMostTile = {2048, 256};
  static constexpr int kMostGpuThreads = 512;

  int slice = kMostSlice;    ///< The most blocks of a JPEG that a worker takes at a time.
  Size tile = {1024, 32};    ///< Of the steps on a CPU.
  Size gpu_block = {32, 8};  ///< The threads that share a tile on a GPU.
};

}  // namespace mjpegd
