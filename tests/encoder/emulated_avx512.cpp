#include "backends/cpu/simd/prelude.h"
#include "tests/encoder/instruction_sets.h"

// Debian 12's SIMDe does not build with a recent Clang.
#if defined(__x86_64__) && defined(MJPEGD_EMULATE_AVX512) && !defined(__clang__)

#include "tests/encoder/portable_avx512.h"

// Left to itself, the compiler inlines little of this, and so builds it in seconds.
#undef MJPEGD_INLINE
#define MJPEGD_INLINE inline
#undef MJPEGD_FLATTEN
#define MJPEGD_FLATTEN
#define MJPEGD_ISA emulated
#include "backends/cpu/avx512/vector.h"

#include "backends/cpu/avx512/channels.h"
#include "backends/cpu/avx512/coder.h"
#include "backends/cpu/avx512/place_tokens.h"

#include "backends/cpu/simd/batched_scatter.h"
#include "backends/cpu/simd/divider.h"
#include "backends/cpu/simd/inverse.h"
#include "backends/cpu/simd/load.h"
#include "backends/cpu/simd/team.h"
#include "backends/cpu/simd/transform.h"

const mjpegd::cpu::Kernels* mjpegd::test::emulated_avx512_kernels() {
  using namespace cpu::emulated;
  // The Fourier transform uses nothing that AVX2 lacks.
  static const cpu::StepKernels kSteps = {run_step, cpu::best_kernels().steps->fourier};
  static const jpeg::DecodeKernels kDecoding = [] {
    jpeg::DecodeKernels kernels = cpu::kScalarDecoding;
    kernels.scatter = scatter;
    kernels.inverse = inverse;
    return kernels;
  }();
  static constexpr cpu::Kernels kKernels = {
      "avx512", load, transform, arrange, code, stuff, &kSteps, cpu::scalar_resample, &kDecoding};
  return &kKernels;
}

#else

const mjpegd::cpu::Kernels* mjpegd::test::emulated_avx512_kernels() { return nullptr; }

#endif
