#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/kernels.h"

namespace mjpegd::cpu {

/// A run's pixels with room after them. Vector loads read past the end of a row, which is harmless
/// except at the end of a plane, so the runs there are loaded from a copy.
class RunCopy {
 public:
  /// A loader may read each row of a channel up to a multiple of this many samples.
  static constexpr int kReadUnit = 64;

  /// `width` is how many of the run's pixels are inside the picture.
  static bool is_needed(const jpeg::Source& source, Run run, int width) {
    const int bottom = std::min((run.row + 1) * source.mcu_height(0), source.picture_height) - 1;
    // Every row holds a sample, so enough rows below make any read safe.
    return source.picture_height - bottom <= 2 * kReadUnit &&
           reads_past_a_plane(source, run, width, bottom);
  }

  RunCopy(const jpeg::Source& source, Run run, int width);

  /// A picture that is just the run.
  [[nodiscard]] const jpeg::Source& source() const { return source_; }

 private:
  /// Three planes of 16 rows, with two bytes in a sample, take the most.
  static constexpr std::size_t kMostBytes = std::size_t{3} * 16 * 2 * Run::kMaxWidth;

  static bool reads_past_a_plane(const jpeg::Source& source, Run run, int width, int bottom);

  jpeg::Source source_;
  alignas(64) std::array<std::uint8_t, kMostBytes> bytes_;
};

}  // namespace mjpegd::cpu
