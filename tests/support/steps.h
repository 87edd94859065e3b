#pragma once

#include <span>

#include "backends/cpu/kernels.h"
#include "backends/tuning.h"
#include "encoder/base/buffer.h"

namespace mjpegd::test {

/// Runs stages on the calling thread.
inline void run_stages(const cpu::Kernels& kernels, std::span<const Stage> stages) {
  static const Buffer scratch(scratch_bytes(Tuning().tile));
  for (const Stage& stage : stages) {
    for (const Step& step : stage) {
      const Tiles tiles = tiles_of(step, Tuning().tile);
      for (int i = 0; i < tiles.count(); ++i) kernels.steps->run(step, tiles[i], scratch.data());
    }
  }
}

}  // namespace mjpegd::test
