#include "backends/cpu/simd/prelude.h"

#ifdef __x86_64__

#include "backends/cpu/avx512/intrinsics.h"

#define MJPEGD_ISA avx512
MJPEGD_BEGIN_TARGET("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")
#include "backends/cpu/avx512/vector.h"

#include "backends/cpu/avx512/channels.h"
#include "backends/cpu/avx512/coder.h"
#include "backends/cpu/simd/divider.h"
#include "backends/cpu/simd/load.h"
#include "backends/cpu/simd/transform.h"
MJPEGD_END_TARGET

const mjpegd::cpu::Kernels* mjpegd::cpu::avx512_kernels() {
  const bool supported = avx2_kernels() != nullptr && __builtin_cpu_supports("avx512bw") &&
                         __builtin_cpu_supports("avx512vl") &&
                         __builtin_cpu_supports("avx512vbmi") &&
                         __builtin_cpu_supports("avx512vbmi2");
  if (!supported) return nullptr;
  // Resampling mostly waits for memory, so AVX2's serves.
  static const Kernels kKernels = {
      "avx512",      avx512::load,  avx512::transform,        avx512::arrange, avx512::code,
      avx512::stuff, &kAvx512Steps, avx2_kernels()->resample, &kAvx512Decoding};
  return &kKernels;
}

#else

const mjpegd::cpu::Kernels* mjpegd::cpu::avx512_kernels() { return nullptr; }

#endif
