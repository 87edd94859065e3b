#pragma once

// Defines the launches that work.h declares, for the one file that has defined
// `queue<Kernel>(arguments, stream)`: the GPU's, or the emulator's.

namespace mjpegd::cuda {

template <class Kernel>
cudaError_t launch(const Work& work, cudaStream_t stream) {
  return queue<Kernel>(work, stream);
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

template cudaError_t launch<SurveyPatches>(const Work&, cudaStream_t);
template cudaError_t launch<CodeTiles>(const Work&, cudaStream_t);
template cudaError_t launch<MeasureTiles>(const Work&, cudaStream_t);
template cudaError_t launch<ScatterTiles>(const Work&, cudaStream_t);

}  // namespace mjpegd::cuda
