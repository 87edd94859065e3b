#pragma once

#include <array>

#include "backends/cpu/kernels.h"
#include "encoder/jpeg/job.h"

namespace mjpegd::cpu {

/// Loads and transforms a range of MCUs, one run after another.
class RunTransformer {
 public:
  RunTransformer(const Kernels& kernels, const jpeg::Job& job, jpeg::McuRange mcus)
      : kernels_(kernels), job_(job), mcus_(mcus) {}

  /// The DC predictors start from zero unless this comes first. It transforms the MCU before the
  /// range again, which is quicker than waiting for the worker that has it.
  void predict_from_previous(Blocks& scratch);

  [[nodiscard]] bool done() const { return mcus_.count == 0; }
  ScanOrder next(Blocks& blocks);

 private:
  void transform(Run run, Blocks& blocks);

  const Kernels& kernels_;
  const jpeg::Job& job_;
  jpeg::McuRange mcus_;
  std::array<int, 3> predictors_{};
};

}  // namespace mjpegd::cpu
