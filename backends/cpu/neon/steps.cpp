#include "backends/cpu/simd/prelude.h"

#ifdef __aarch64__

#include <arm_neon.h>

#define MJPEGD_ISA neon
#include "backends/cpu/neon/vector.h"

#include "backends/cpu/simd/floats.h"
#include "backends/cpu/simd/team.h"

const mjpegd::cpu::StepKernels mjpegd::cpu::kNeonSteps = {neon::run_step,
                                                          filters::fourier<neon::Floats>};

#endif
