#include "engine/tile_runner.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace mjpegd {

void TileRunner::run_rows(const Step& step, int top, int bottom) const {
  const Size extent = tiles_of(step, kTile).extent;
  bottom = std::min(bottom, extent.height);
  for (int y = std::max(top, 0); y < bottom; y += kTile.height) {
    for (int x = 0; x < extent.width; x += kTile.width) {
      kernel_(step,
              {x, y, std::min(kTile.width, extent.width - x), std::min(kTile.height, bottom - y)},
              scratch_->bytes.data());
    }
  }
}

void run_stages(const Stages& stages, TileKernel kernel, WorkerPool& workers) {
  constexpr int kRows = 4 * TileRunner::kTile.height;
  for (const Stage& stage : stages) {
    std::vector<std::pair<const Step*, int>> strips;
    for (const Step& step : stage) {
      for (int top = 0; top < tiles_of(step, TileRunner::kTile).extent.height; top += kRows)
        strips.emplace_back(&step, top);
    }
    workers.parallel_for(static_cast<int>(strips.size()), [&](int index) {
      const auto [step, top] = strips[index];
      TileRunner(kernel).run_rows(*step, top, top + kRows);
    });
  }
}

}  // namespace mjpegd
