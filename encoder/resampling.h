#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace mjpegd {

/// How each sample along one axis is made of the source's.
struct Taps {
  /// The most that an axis may shrink in one pass, since the rounding errors of the taps add up.
  static constexpr int kMostShrink = 8;

  /// The tables are padded to a multiple of this many samples. The padding repeats the last
  /// `first`, and has no weight.
  static constexpr int kGroup = 16;

  int samples = 0;
  int count = 0;                      ///< For each sample.
  std::vector<int> first;             ///< Each sample's first source, in rising or falling order.
  std::vector<std::int16_t> weights;  ///< `count` for each sample, in 32768ths.

  [[nodiscard]] const std::int16_t* weights_of(int sample) const {
    return &weights[static_cast<std::size_t>(sample) * count];
  }
};

/// Makes 8-bit planes from one plane, which may interleave several channels: first down its
/// columns, and then along its rows. Samples have 14 bits meanwhile.
struct Resampling {
  /// Output is made this many rows at a time. A kernel may write this many bytes past the end of a
  /// row.
  static constexpr int kStripRows = 64;

  struct Channel {
    int offset = 0;  ///< This and `step` count samples.
    int step = 1;
    Taps across;
    std::uint8_t* out = nullptr;
    std::size_t out_stride = 0;
  };

  const std::uint8_t* plane = nullptr;
  std::size_t stride = 0;
  int samples = 0;     ///< In a row, of all channels.
  bool deep = false;   ///< Samples take two bytes.
  int spare_bits = 0;  ///< Their unused high bits.
  Taps down;
  std::vector<Channel> channels;
  bool transposed = false;  ///< The rows that are made become the output's columns.

  /// Makes the strip that starts at row `top`.
  using Kernel = void (*)(const Resampling& resampling, int top);
};

}  // namespace mjpegd
