#pragma once

#include <cstdint>

/// Marks code that the CPU and the GPU share.
#ifdef __CUDACC__
#define MJPEGD_SHARED __host__ __device__ __forceinline__
#else
#define MJPEGD_SHARED [[gnu::always_inline]] inline
#endif

/// The same, for a function that is too large to have a copy for each caller.
#ifdef __CUDACC__
#define MJPEGD_APART __host__ __device__ __noinline__
#elif defined(MJPEGD_SANITIZED)
#define MJPEGD_APART
#else
#define MJPEGD_APART [[gnu::flatten, gnu::noinline]]
#endif

/// Unrolls a loop of up to 64 turns, so that the arrays that it indexes can live in registers.
#ifdef MJPEGD_SANITIZED
#define MJPEGD_UNROLL
#elif defined(__CUDA_ARCH__) || defined(__clang__)
#define MJPEGD_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define MJPEGD_UNROLL
#else
#define MJPEGD_UNROLL _Pragma("GCC unroll 64")
#endif

/// Keeps a loop rolled on a GPU, for arrays that are too large for its registers.
#ifdef __CUDA_ARCH__
#define MJPEGD_ROLLED _Pragma("unroll 1")
#else
#define MJPEGD_ROLLED
#endif

namespace mjpegd {

template <class T>
MJPEGD_SHARED constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
MJPEGD_SHARED constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

MJPEGD_SHARED constexpr int shift_up(int value, int shift) {
  return (value + (1 << shift) - 1) >> shift;
}

/// The index of the lowest set bit. `word` must not be zero.
MJPEGD_SHARED int lowest_one(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return __builtin_ctzll(word);
#endif
}

/// Multiplies by `factor` / 32768 and rounds half up: x86's PMULHRSW, Arm's SQRDMULH.
MJPEGD_SHARED constexpr int multiply_rounded(int value, int factor) {
  return (value * factor + (1 << 14)) >> 15;
}

/// Multiplies by `factor` / 65536 and rounds down: x86's PMULHW.
MJPEGD_SHARED constexpr int multiply_high(int value, int factor) { return (value * factor) >> 16; }

/// Rounds half up: x86's PAVGW, Arm's URHADD.
MJPEGD_SHARED constexpr int average(int a, int b) { return (a + b + 1) >> 1; }

}  // namespace mjpegd
