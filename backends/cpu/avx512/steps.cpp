#include "backends/cpu/simd/prelude.h"

#ifdef __x86_64__

#include "backends/cpu/avx512/intrinsics.h"

#define MJPEGD_ISA avx512
MJPEGD_BEGIN_TARGET("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi,bmi2,fma,lzcnt,popcnt")
#include "backends/cpu/avx512/vector.h"

#include "backends/cpu/simd/floats.h"
#include "backends/cpu/simd/team.h"
MJPEGD_END_TARGET

const mjpegd::cpu::StepKernels mjpegd::cpu::kAvx512Steps = {avx512::run_step,
                                                            filters::fourier<avx512::Floats>};

#endif
