#pragma once

// What the files of the CUDA module share.

#include <cuda_runtime.h>

#include "backends/cuda/runtime.h"

namespace mjpegd::cuda {

extern const Runtime kRuntime;

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  throw Failure(cudaGetErrorString(status), status == cudaErrorMemoryAllocation);
}

cudaError_t launch(JpegKernel kernel, const Work& work, cudaStream_t stream);

/// Queues a step, for thread blocks of that shape.
cudaError_t launch(const Step& step, Size shape, cudaStream_t stream);

}  // namespace mjpegd::cuda
