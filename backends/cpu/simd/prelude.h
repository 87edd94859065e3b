#pragma once

// The headers in this folder are algorithms written once for every instruction set. A set's
// kernels.cpp includes this one, turns its instructions on, names its namespace MJPEGD_ISA, and
// includes its own vector types and then the algorithms.
//
// All else that they use is included here, before the instructions are on. Otherwise the linker
// could hand baseline code a copy of a library function that was compiled for a newer processor.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>
#include <variant>

#include "backends/cpu/kernels.h"
#include "backends/cpu/run_copy.h"

// With a sanitizer's checks in every copy, inlining it all would take minutes.
#ifdef MJPEGD_SANITIZED
#define MJPEGD_INLINE inline
#define MJPEGD_FLATTEN
#else
#define MJPEGD_INLINE [[gnu::always_inline]] inline
#define MJPEGD_FLATTEN [[gnu::flatten, gnu::noinline]]
#endif

#define MJPEGD_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define MJPEGD_INDEPENDENT MJPEGD_PRAGMA(clang loop vectorize(assume_safety))
#define MJPEGD_BEGIN_TARGET(features) \
  MJPEGD_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define MJPEGD_END_TARGET MJPEGD_PRAGMA(clang attribute pop)
#else
#define MJPEGD_INDEPENDENT MJPEGD_PRAGMA(GCC ivdep)
#define MJPEGD_BEGIN_TARGET(features) \
  MJPEGD_PRAGMA(GCC push_options) MJPEGD_PRAGMA(GCC target(features))
#define MJPEGD_END_TARGET MJPEGD_PRAGMA(GCC pop_options)
#endif

namespace mjpegd::cpu {

/// A byte shuffle's index for "zero", on x86 and on Arm.
inline constexpr std::uint8_t kNoByte = 0x80;

/// The table of `entry(0)`, `entry(1)` and so on.
template <class T, int Size, class Entry>
constexpr std::array<T, Size> tabulate(Entry entry) {
  std::array<T, Size> table{};
  for (int i = 0; i < Size; ++i) table[i] = static_cast<T>(entry(i));
  return table;
}

/// Which byte of a row is byte `i` of the row's samples, once they are scaled to 16 bits; for the
/// first sample of the channel. The low bytes of 8-bit samples are kNoByte.
constexpr int gathered_byte(int i, int step, bool deep) {
  if (deep) return i / 2 * step + i % 2;
  return i % 2 == 0 ? kNoByte : i / 2 * step;
}

}  // namespace mjpegd::cpu
