#include "backends/cpu/simd/prelude.h"

#ifdef __aarch64__

#include <arm_neon.h>

#define MJPEGD_ISA neon
#include "backends/cpu/neon/vector.h"

#include "backends/cpu/simd/inverse.h"
#include "backends/cpu/simd/scatter.h"
#include "backends/cpu/simd/tally.h"
#include "backends/cpu/simd/to_rgb.h"
#include "backends/cpu/simd/tokenize.h"

const mjpegd::jpeg::DecodeKernels mjpegd::cpu::kNeonDecoding = {neon::tokenize<jpeg::Lanes::kCount>,
                                                                neon::tokenize<1>,
                                                                neon::scatter,
                                                                neon::tally,
                                                                neon::inverse,
                                                                neon::double_width,
                                                                neon::to_rgb};

#endif
