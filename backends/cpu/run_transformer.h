#pragma once

#include "backends/cpu/kernels.h"
#include "encoder/jpeg/coded_regions.h"
#include "encoder/jpeg/job.h"

namespace mjpegd::cpu {

/// Loads and transforms a range of MCUs, one run after another.
class RunTransformer {
 public:
  /// It moves `predictors` along with it.
  RunTransformer(const Kernels& kernels, const jpeg::Job& job, jpeg::McuRange mcus,
                 jpeg::Predictors& predictors)
      : kernels_(kernels), job_(job), mcus_(mcus), predictors_(predictors) {}

  [[nodiscard]] bool done() const { return mcus_.count == 0; }
  ScanOrder next(Blocks& blocks);

 private:
  void transform(Run run, Blocks& blocks);

  const Kernels& kernels_;
  const jpeg::Job& job_;
  jpeg::McuRange mcus_;
  jpeg::Predictors& predictors_;
};

}  // namespace mjpegd::cpu
