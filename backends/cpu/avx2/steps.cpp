#include "backends/cpu/simd/prelude.h"

#ifdef __x86_64__

#include <immintrin.h>

#define MJPEGD_ISA avx2
MJPEGD_BEGIN_TARGET("avx2,bmi,bmi2,fma,lzcnt,popcnt")
#include "backends/cpu/avx2/vector.h"

#include "backends/cpu/simd/floats.h"
#include "backends/cpu/simd/team.h"
MJPEGD_END_TARGET

const mjpegd::cpu::StepKernels mjpegd::cpu::kAvx2Steps = {avx2::run_step,
                                                          filters::fourier<avx2::Floats>};

#endif
