#include "backends/cpu/simd/prelude.h"

#ifdef __x86_64__

#include "backends/cpu/avx512/intrinsics.h"

#define MJPEGD_ISA avx512
MJPEGD_BEGIN_TARGET("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")
#include "backends/cpu/avx512/vector.h"

#include "backends/cpu/avx512/place_tokens.h"

#include "backends/cpu/simd/batched_scatter.h"
#include "backends/cpu/simd/inverse.h"
MJPEGD_END_TARGET

// The other stages are scalar work, or mostly wait for memory, so AVX2's serve.
const mjpegd::jpeg::DecodeKernels mjpegd::cpu::kAvx512Decoding = []() noexcept {
  jpeg::DecodeKernels kernels = kAvx2Decoding;
  kernels.scatter = avx512::scatter;
  kernels.inverse = avx512::inverse;
  return kernels;
}();

#endif
