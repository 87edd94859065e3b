#pragma once

#include <functional>
#include <memory>

#include "backends/cpu/workers.h"
#include "encoder/steps/step.h"

namespace mjpegd::cpu {

/// Carries rounds of steps out, a tile to an item. They are work on a frame that has begun.
class StepRunner {
 public:
  StepRunner(Workers& workers, const StepKernels& kernels, Size tile)
      : workers_(workers), kernels_(kernels), tile_(tile) {}

  /// `then` runs on a worker, as for Workers::run().
  void run(Round round, Priority priority, std::function<void()> then);

 private:
  struct Running;

  void run_stage(const std::shared_ptr<Running>& running, std::size_t index);

  Workers& workers_;
  const StepKernels& kernels_;
  Size tile_;
};

}  // namespace mjpegd::cpu
