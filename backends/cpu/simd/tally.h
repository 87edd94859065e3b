#pragma once

// It has no branch and no store, so each instruction set's compiler makes vectors of it.

namespace mjpegd::cpu::MJPEGD_ISA {

inline jpeg::Tally tally(std::span<const jpeg::Token> tokens, int first_cb_block,
                         int first_cr_block) {
  constexpr int kStates = jpeg::ScanAutomaton::kBlockStates;
  int blocks = 0;
  int invalid = 0;
  int all = 0;
  int chroma = 0;
  int red = 0;
  for (const jpeg::Token& token : tokens) {
    const int passed = static_cast<int>(token.passed());
    const int state = static_cast<int>(token.state());
    const int dc = token.value() & -static_cast<int>(passed == 1);
    blocks += passed / jpeg::kBlockSize;
    invalid += static_cast<int>(passed == 0);
    all += dc;
    chroma += state > kStates * first_cb_block ? dc : 0;
    red += state > kStates * first_cr_block ? dc : 0;
  }
  return {blocks, invalid == 0, {all - chroma, chroma - red, red}};
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
