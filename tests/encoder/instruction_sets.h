#pragma once

#include <gtest/gtest.h>

#include <string>

#include "backends/cpu/kernels.h"

namespace mjpegd::test {

/// The AVX-512 source built on portable intrinsics, for processors that lack the real ones.
const cpu::Kernels* emulated_avx512_kernels();

struct InstructionSet {
  std::string name;
  const cpu::Kernels* kernels;

  friend std::ostream& operator<<(std::ostream& out, const InstructionSet& set) {
    return out << set.name;
  }
};

inline auto vector_sets() {
  return testing::Values(InstructionSet{"avx2", cpu::avx2_kernels()},
                         InstructionSet{"avx512", cpu::avx512_kernels()},
                         InstructionSet{"avx512_emulated", emulated_avx512_kernels()},
                         InstructionSet{"neon", cpu::neon_kernels()});
}

class EachInstructionSet : public testing::TestWithParam<InstructionSet> {
 protected:
  void SetUp() override {
    if (GetParam().kernels == nullptr)
      GTEST_SKIP() << "this processor or build lacks " << GetParam().name;
  }

  static const cpu::Kernels& kernels() { return *GetParam().kernels; }
};

}  // namespace mjpegd::test
