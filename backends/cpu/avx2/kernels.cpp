#include "backends/cpu/simd/prelude.h"

#ifdef __x86_64__

#include <immintrin.h>

#define MJPEGD_ISA avx2
MJPEGD_BEGIN_TARGET("avx2,bmi,bmi2,popcnt")
#include "backends/cpu/avx2/vector.h"

#include "backends/cpu/avx2/channels.h"
#include "backends/cpu/avx2/zigzag.h"
#include "backends/cpu/simd/divider.h"
#include "backends/cpu/simd/load.h"
#include "backends/cpu/simd/resample.h"
#include "backends/cpu/simd/shuffle_stuff.h"
#include "backends/cpu/simd/table_coder.h"
#include "backends/cpu/simd/transform.h"
MJPEGD_END_TARGET

const mjpegd::cpu::Kernels* mjpegd::cpu::avx2_kernels() {
  static constexpr Kernels kKernels = {"avx2",        avx2::load,     avx2::transform,
                                       avx2::arrange, avx2::code,     avx2::stuff,
                                       &kAvx2Steps,   avx2::resample, &kAvx2Decoding};
  const bool supported = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma") &&
                         __builtin_cpu_supports("popcnt");
  return supported ? &kKernels : nullptr;
}

#else

const mjpegd::cpu::Kernels* mjpegd::cpu::avx2_kernels() { return nullptr; }

#endif
