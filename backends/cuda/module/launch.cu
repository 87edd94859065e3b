#include "backends/cuda/kernels/code.h"
#include "backends/cuda/kernels/merge.h"
#include "backends/cuda/kernels/steps.h"

namespace mjpegd::cuda {
namespace {

struct ThreadBlock {
  MJPEGD_DEVICE int index() const { return static_cast<int>(blockIdx.x); }
  MJPEGD_DEVICE int threads() const { return static_cast<int>(blockDim.x); }

  template <class Phase>
  MJPEGD_DEVICE void each(Phase phase) const {
    __builtin_assume(threadIdx.x < 1024);
    phase(static_cast<int>(threadIdx.x));
    __syncthreads();
  }
};

template <class Kernel, class Arguments>
__global__ void __launch_bounds__(Kernel::kMaxThreads, Kernel::kBlocksAtOnce)
    run(const __grid_constant__ Arguments work) {
  // Raw bytes, since shared memory can't have a constructor.
  __shared__ alignas(Kernel) unsigned char memory[sizeof(Kernel)];
  reinterpret_cast<Kernel*>(memory)->run(ThreadBlock(), work);
}

template <class Kernel, class Arguments>
cudaError_t queue(const Arguments& work, cudaStream_t stream) {
  run<Kernel><<<Kernel::blocks(work), Kernel::threads(work), 0, stream>>>(work);
  return cudaGetLastError();
}

}  // namespace
}  // namespace mjpegd::cuda

#include "backends/cuda/kernels/launches.h"
