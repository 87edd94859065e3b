#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "encoder/jpeg/tokens.h"

namespace mjpegd::jpeg {

/// Two passes of the inverse DCT give samples with so many fractional bits.
inline constexpr int kIdctFractionBits = 6;

/// A coefficient is multiplied by its step with so many more bits, and then by its kIdctScale.
inline constexpr int kStepShift = 4;

/// What `idct_pass` leaves out, in 32768ths, in the order of a transformed block. It is half the
/// product of the two frequencies' gains, which are 1 for DC and else sqrt(2) cos(k pi / 16).
alignas(16) inline constexpr std::array<std::int16_t, kBlockSize> kIdctScale = [] {
  constexpr std::array kGains = {1.0, 1.387039845, 1.306562965, 1.175875602,
                                 1.0, 0.785694958, 0.541196100, 0.275899379};
  std::array<std::int16_t, kBlockSize> scale{};
  for (int i = 0; i < kBlockSize; ++i)
    scale[i] = static_cast<std::int16_t>(
        (static_cast<int>(32768 * kGains[i / 8] * kGains[i % 8]) + 1) / 2);
  return scale;
}();

/// A component's steps as the inverse DCT takes them, in the order of a transformed block.
struct alignas(16) Dequantizer {
  explicit Dequantizer(const QuantizationTables::Steps& zigzag) {
    for (int k = 0; k < kBlockSize; ++k)
      steps[kZigzag[k]] = static_cast<std::int16_t>(zigzag[k] << kStepShift);
  }

  std::array<std::int16_t, kBlockSize> steps{};
};

/// Blocks that lie side by side in a picture, and where their samples go.
struct BlockRow {
  /// A kernel may round `count` up to a multiple of this, and read and write accordingly.
  static constexpr int kGroup = 4;

  const std::int16_t* coefficients;
  const std::uint16_t* starts;  ///< Where in `coefficients` each block starts.
  int count;
  const Dequantizer& dequantizer;
  int shrink;  ///< It is 1, 2 or 4.
  std::uint8_t* out;
  std::size_t stride;
};

/// Where red lies in a pixel's bytes, and how many those are. A fourth is opaque alpha.
enum class RgbOrder : std::uint8_t { rgb, bgr, rgba, bgra };

/// What some tokens add up to.
struct Tally {
  int blocks = 0;            ///< How many of them end a block.
  bool sound = false;        ///< All of them are codes.
  std::array<int, 3> dcs{};  ///< The sum of each component's DC differences.
};

/// One instruction set's stages of decoding. The scalar ones define the results.
struct DecodeKernels {
  /// Gives each of the first lanes up to `most` tokens, and stops sooner once a lane has reached
  /// its stop. It says how many each has got, which is a multiple of Lanes::kStride and never 0.
  using Tokenize = int (*)(const ScanAutomaton& automaton, const std::uint8_t* scan, Lanes& lanes,
                           Token* out, int most);

  Tokenize tokenize_all_lanes;
  Tokenize tokenize_first_lane;
  /// Writes the tokens' values into zeroed blocks, from the block that starts `at` up to the one
  /// that starts at `end`, which is under 16384. It moves `at` along, stops before a token that is
  /// no code, and says how many it has used. It may read 31 tokens too many.
  std::size_t (*scatter)(std::span<const Token> tokens, std::int16_t* coefficients, int& at,
                         int end);
  Tally (*tally)(std::span<const Token> tokens, int first_cb_block, int first_cr_block);
  void (*inverse)(const BlockRow& row);
  /// Makes 2 * `count` samples, with the weights 3 and 1 for the nearer and the farther neighbour
  /// in each direction. The two rows may be the same.
  void (*double_width)(const std::uint8_t* near, const std::uint8_t* far, int count,
                       std::uint8_t* out);
  void (*to_rgb)(const std::uint8_t* y, const std::uint8_t* cb, const std::uint8_t* cr, int count,
                 RgbOrder order, std::uint8_t* out);
};

}  // namespace mjpegd::jpeg
