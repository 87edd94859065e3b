#include "backends/cpu/simd/prelude.h"

#ifdef __x86_64__

#include <immintrin.h>

#define MJPEGD_ISA avx2
MJPEGD_BEGIN_TARGET("avx2,bmi,bmi2,popcnt")
#include "backends/cpu/avx2/vector.h"

#include "backends/cpu/avx2/place_tokens.h"

#include "backends/cpu/simd/batched_scatter.h"
#include "backends/cpu/simd/inverse.h"
#include "backends/cpu/simd/tally.h"
#include "backends/cpu/simd/to_rgb.h"
#include "backends/cpu/simd/tokenize.h"
MJPEGD_END_TARGET

const mjpegd::jpeg::DecodeKernels mjpegd::cpu::kAvx2Decoding = {avx2::tokenize<jpeg::Lanes::kCount>,
                                                                avx2::tokenize<1>,
                                                                avx2::scatter,
                                                                avx2::tally,
                                                                avx2::inverse,
                                                                avx2::double_width,
                                                                avx2::to_rgb};

#endif
