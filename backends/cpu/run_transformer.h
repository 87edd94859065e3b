#pragma once

#include "backends/cpu/kernels.h"
#include "encoder/jpeg/coded_regions.h"
#include "encoder/jpeg/survey.h"

namespace mjpegd::cpu {

/// Loads and transforms a range of MCUs, one run after another.
class RunTransformer {
 public:
  /// It moves `predictors` along with it.
  RunTransformer(const Kernels& kernels, const jpeg::Source& source,
                 const jpeg::Quantizers& quantizers, jpeg::McuRange mcus,
                 jpeg::Predictors& predictors)
      : kernels_(kernels),
        source_(source),
        quantizers_(quantizers),
        mcus_(mcus),
        predictors_(predictors) {}

  [[nodiscard]] bool done() const { return mcus_.count == 0; }
  ScanOrder next(Blocks& blocks);

 private:
  void transform(Run run, Blocks& blocks);

  const Kernels& kernels_;
  const jpeg::Source& source_;
  const jpeg::Quantizers& quantizers_;
  jpeg::McuRange mcus_;
  jpeg::Predictors& predictors_;
};

}  // namespace mjpegd::cpu
