#pragma once

// Pixels to samples, as jpeg::Source::sample has them. This chooses the loader, and sees to the
// picture's edges.

#include "backends/cpu/simd/load_channels.h"
#include "backends/cpu/simd/load_rgb.h"

namespace mjpegd::cpu::MJPEGD_ISA {

template <class Loader>
MJPEGD_FLATTEN void load_with(const jpeg::Source& shared, Run run, int width, Blocks& blocks) {
  const jpeg::Source source = shared;  // A vector store could alias the original, forcing reloads.
  Loader(source, run, width, blocks).load();
}

/// `width` is how many of the run's pixels are inside the picture.
inline void load_inside(const jpeg::Source& source, Run run, int width, Blocks& blocks) {
  switch (10 * source.channels[0].step + source.channels[1].step) {
    case 11:  // Planar
      return load_with<ChannelLoader<1, 1>>(source, run, width, blocks);
    case 12:  // NV12
      return load_with<ChannelLoader<1, 2>>(source, run, width, blocks);
    case 22:  // Deep planar
      return load_with<ChannelLoader<2, 2>>(source, run, width, blocks);
    case 24:  // YUYV, P010
      return load_with<ChannelLoader<2, 4>>(source, run, width, blocks);
    case 33:
      return load_with<RgbLoader<3>>(source, run, width, blocks);
    default:
      return load_with<RgbLoader<4>>(source, run, width, blocks);
  }
}

/// Repeats each row's last sample to the end of its MCU.
inline void pad_right_edge(const jpeg::Source& source, Run run, Blocks& blocks) {
  // Halving an odd width took in a pixel from outside, so that sample is made again.
  const bool halved_odd = source.shift_x > source.channel_shift_x && source.picture_width % 2 == 1;
  for (int c = 0; c < source.components; ++c) {
    const int last = source.width(c) - 1;
    const int left = last & -source.mcu_width(c);
    const auto kept = static_cast<std::int16_t>(last - left);
    for (int y = 0; y < source.mcu_height(c); ++y) {
      std::int16_t* row =
          &blocks
               .wide[Blocks::sample_offset(source, c, left - run.column * source.mcu_width(c), y)];
      const auto edge = static_cast<std::int16_t>(
          c > 0 && halved_odd ? source.sample(c, last, run.row * 8 + y) : row[kept]);
      std::fill(row + kept, row + source.mcu_width(c), edge);
    }
  }
}

inline void load(const jpeg::Source& source, Run run, Blocks& blocks) {
  const int whole = run.mcus * source.mcu_width(0);
  const int width = std::min(whole, source.picture_width - run.column * source.mcu_width(0));
  if (RunCopy::is_needed(source, run, width)) {
    const RunCopy copy(source, run, width);
    load_inside(copy.source(), {0, 0, run.mcus}, width, blocks);
  } else {
    load_inside(source, run, width, blocks);
  }
  if (width < whole) pad_right_edge(source, run, blocks);
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
