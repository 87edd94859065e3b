#pragma once

#include <array>
#include <memory>

#include "backends/tuning.h"
#include "encoder/base/worker_pool.h"
#include "encoder/steps/step.h"

namespace mjpegd {

/// Carries out steps on the calling thread, for work that can't wait for a back end's callback.
class TileRunner {
 public:
  static constexpr Size kTile = Tuning().tile;

  explicit TileRunner(TileKernel kernel) : kernel_(kernel) {}

  /// Does those rows of a step, as far as it has them.
  void run_rows(const Step& step, int top, int bottom) const;

 private:
  struct alignas(Arena::kLine) Scratch {
    std::array<std::uint8_t, scratch_bytes(kTile)> bytes;
  };

  TileKernel kernel_;
  std::unique_ptr<Scratch> scratch_ = std::make_unique_for_overwrite<Scratch>();
};

/// Does all of the stages, helped by workers that come free.
void run_stages(const Stages& stages, TileKernel kernel, WorkerPool& workers);

}  // namespace mjpegd
