#include "backends/cpu/simd/prelude.h"

#ifdef __aarch64__

#include <arm_neon.h>

#define MJPEGD_ISA neon
#include "backends/cpu/neon/vector.h"

#include "backends/cpu/neon/channels.h"
#include "backends/cpu/simd/load.h"
#include "backends/cpu/simd/resample.h"
#include "backends/cpu/simd/shuffle_stuff.h"
#include "backends/cpu/simd/table_coder.h"
#include "backends/cpu/simd/transform.h"

const mjpegd::cpu::Kernels* mjpegd::cpu::neon_kernels() {
  static constexpr Kernels kKernels = {"neon",        neon::load,     neon::transform,
                                       neon::arrange, neon::code,     neon::stuff,
                                       &kNeonSteps,   neon::resample, &kNeonDecoding};
  return &kKernels;
}

#else

const mjpegd::cpu::Kernels* mjpegd::cpu::neon_kernels() { return nullptr; }

#endif
