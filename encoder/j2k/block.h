#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

/// The block coder's interface: what goes into it, and what comes out. Rate control and packets
/// know no more of it than this.
namespace mjpegd::j2k {

inline constexpr int kBlockSide = 64;
inline constexpr int kMaxPlanes = 27;
inline constexpr int kMaxPasses = 3 * kMaxPlanes - 2;

/// A code-block. Its pointers are the back end's.
struct Block {
  const std::uint8_t* samples = nullptr;  ///< Integers if it is reversible, else floats.
  std::size_t stride = 0;
  std::uint8_t* code = nullptr;  ///< The coder also writes the byte before this.
  int capacity = 0;
  int width = 0;
  int height = 0;
  int orientation = 0;  ///< As the bands of Subbands are numbered.
  int most_planes = 0;
  float per_step = 0;  ///< 1 over the quantizer's step, or 0 if it is reversible.
};

/// For every fourth row of a block, how many of its quantized magnitudes have each number of bits.
using Magnitudes = std::array<std::uint16_t, kMaxPlanes + 1>;

struct CodedBlock {
  static constexpr int kOverflow = -1;

  int planes = 0;  ///< The bits of its largest magnitude, whether they were coded or not.
  int passes = 0;  ///< Or kOverflow.
  /// The code may be cut to this length, and still gives all passes up to this one.
  std::array<std::uint16_t, kMaxPasses> lengths;
  /// What each pass takes off the squared error, in squared steps. Only if it was asked for.
  std::array<float, kMaxPasses> gains;
};

}  // namespace mjpegd::j2k
