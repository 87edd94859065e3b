#pragma once

namespace mjpegd::cpu::MJPEGD_ISA {

/// This defines what batched_scatter.h does with vectors.
inline std::size_t scatter(std::span<const jpeg::Token> tokens, std::int16_t* coefficients, int& at,
                           int end) {
  int block = at;
  std::size_t used = 0;
  for (; used < tokens.size() && block < end && tokens[used].passed() > 0; ++used) {
    // As in libjpeg, a run that overshoots its block ends on the last coefficient.
    const int passed = std::min<int>(tokens[used].passed(), jpeg::kBlockSize);
    coefficients[block + jpeg::kZigzag[passed - 1]] = tokens[used].value();
    block += passed & jpeg::kBlockSize;
  }
  at = block;
  return used;
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
