#pragma once

// Defines the launches that launch.h declares, for the one file that has defined
// `queue<Kernel>(arguments, stream)`: the GPU's, or the emulator's.

#include "backends/cuda/module/launch.h"

namespace mjpegd::cuda {

// NOLINTNEXTLINE(misc-definitions-in-headers)
cudaError_t launch(JpegKernel kernel, const Work& work, cudaStream_t stream) {
  if (kernel == JpegKernel::survey_patches) return queue<SurveyPatches>(work, stream);
  if (kernel == JpegKernel::code_tiles) return queue<CodeTiles>(work, stream);
  if (kernel == JpegKernel::measure_tiles) return queue<MeasureTiles>(work, stream);
  return queue<ScatterTiles>(work, stream);
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
cudaError_t launch(const Step& step, Size shape, cudaStream_t stream) {
  return std::visit(
      [&](const auto& kind) {
        using Kernel = StepKernel<std::decay_t<decltype(kind)>>;
        return queue<Kernel>(Kernel::arguments(kind, shape), stream);
      },
      step);
}

}  // namespace mjpegd::cuda
