#pragma once

// Pixels to samples, as jpeg::Source::sample has them. A warp takes one row of 32 successive MCUs.

#include <array>

#include "backends/cuda/kernels/scan.h"

namespace mjpegd::cuda {

inline constexpr int kMaxTileThreads = 6 * kWarp;

/// Eight 16-bit values in the 16 bytes of one access.
struct alignas(16) Eight {
  std::array<std::uint32_t, 4> pairs;

  template <class Value>
  MJPEGD_DEVICE static Eight of(Value value) {
    Eight eight{};
    MJPEGD_UNROLL
    for (int i = 0; i < 4; ++i)
      eight.pairs[i] = __byte_perm(value(2 * i), value(2 * i + 1), 0x5410);
    return eight;
  }

  MJPEGD_DEVICE int operator[](int i) const {
    return static_cast<std::int16_t>(pairs[i / 2] >> (i % 2 * 16));
  }
};

/// By row and thread. Warp k has the k-th block of every MCU, so a warp is all luma or all chroma.
using Cells = std::array<std::array<Eight, kMaxTileThreads>, 8>;

/// `Count` samples of a channel, fetched with the widest loads that they fill.
template <int Step, int Count>
class Fetched {
 public:
  MJPEGD_DEVICE Fetched(const jpeg::Source& source, int channel, int x, int y)
      : bytes_(*reinterpret_cast<const Bytes*>(source.channels[channel].at(x, y))),
        skipped_bits_(8 * source.channels[channel].offset),
        scale_bits_(source.deep ? source.spare_bits : 8) {}

  /// As jpeg::Source::raw.
  MJPEGD_DEVICE int operator[](int i) const {
    const std::uint32_t word = bytes_.words[i * Step / 4] >> (i * Step % 4 * 8);
    return static_cast<int>((Step == 1 ? word << 8 : word >> skipped_bits_ << scale_bits_) &
                            0xFFFF);
  }

 private:
  struct alignas(std::min(Step* Count, 16)) Bytes {
    std::array<std::uint32_t, Step * Count / 4> words;
  };

  Bytes bytes_;
  int skipped_bits_;
  int scale_bits_;
};

/// Loads an MCU by rows. Its luma rows come first, and then those of chroma, Cb and Cr together.
class McuLoader {
 public:
  MJPEGD_DEVICE McuLoader(const Work& work, int mcu, int lane, Cells& cells)
      : source_(work.source),
        cells_(cells),
        lane_(lane),
        column_(mcu % source_.mcus_across()),
        row_(mcu / source_.mcus_across()),
        vector_loads_(work.vector_loads &&
                      (column_ + 1) * source_.mcu_width(0) <= source_.picture_width) {}

  /// Loads rows `first`, `first + stride` and so on.
  MJPEGD_DEVICE void load(int first, int stride) const {
    const int steps = 10 * source_.channels[0].step + source_.channels[1].step;
    if (!vector_loads_) {
      load_any(first, stride);
    } else if (source_.shift_x == 0) {
      steps == 11 ? load_vectors<1, 1, 8>(first, stride) : load_vectors<2, 2, 8>(first, stride);
    } else if (source_.channels[0].step == 1) {
      steps == 11 ? load_vectors<1, 1, 16>(first, stride) : load_vectors<1, 2, 16>(first, stride);
    } else {
      steps == 22 ? load_vectors<2, 2, 16>(first, stride) : load_vectors<2, 4, 16>(first, stride);
    }
  }

 private:
  [[nodiscard]] MJPEGD_DEVICE int rows() const {
    return source_.mcu_height(0) + (source_.components == 3 ? 8 : 0);
  }

  [[nodiscard]] MJPEGD_DEVICE Eight& cell(int component, int x, int y) const {
    const int block = component == 0 ? y / 8 * 2 + x / 8 : source_.luma_blocks() + component - 1;
    return cells_[y % 8][block * kWarp + lane_];
  }

  template <int LumaStep, int ChromaStep, int Width>
  MJPEGD_DEVICE void load_vectors(int first, int stride) const {
    const int luma_rows = source_.mcu_height(0);
    for (int y = first; y < rows(); y += stride) {
      if (y < luma_rows) {
        load_luma<LumaStep, ChromaStep, Width>(y);
      } else {
        load_chroma<ChromaStep>(y - luma_rows);
      }
    }
  }

  template <int LumaStep, int ChromaStep, int Width>
  MJPEGD_DEVICE void load_luma(int y) const {
    const int picture_y = std::min(row_ * source_.mcu_height(0) + y, source_.picture_height - 1);
    const Fetched<LumaStep, Width> luma(source_, 0, column_ * Width, picture_y);
    const auto store = [&](auto sample) {
      MJPEGD_UNROLL
      for (int x = 0; x < Width; x += 8)
        cell(0, x, y) = Eight::of([&](int i) { return sample(x + i); });
    };
    if (source_.converting) {
      const Fetched<ChromaStep, 8> cb(source_, 1, column_ * 8, picture_y >> source_.shift_y);
      const Fetched<ChromaStep, 8> cr(source_, 2, column_ * 8, picture_y >> source_.shift_y);
      store([&](int x) { return source_.mixes[0](luma[x], cb[x * 8 / Width], cr[x * 8 / Width]); });
    } else {
      store([&](int x) { return luma[x] >> 6; });
    }
  }

  template <int Step>
  MJPEGD_DEVICE void load_chroma(int y) const {
    const int plane_y = std::min(row_ * 8 + y, source_.height(1) - 1);
    const Fetched<Step, 8> cb(source_, 1, column_ * 8, plane_y);
    const Fetched<Step, 8> cr(source_, 2, column_ * 8, plane_y);
    MJPEGD_UNROLL
    for (int c = 1; c < 3; ++c) {
      cell(c, 0, y) = source_.converting
                          ? Eight::of([&](int x) { return source_.mixes[c](0x8000, cb[x], cr[x]); })
                          : Eight::of([&](int x) { return (c == 1 ? cb[x] : cr[x]) >> 6; });
    }
  }

  /// Right edges, odd strides, RGB and resampling: a sample at a time, through the cache.
  MJPEGD_DEVICE void load_any(int first, int stride) const {
    const auto load_row = [&](int c, int y) {
      const int width = source_.mcu_width(c);
      for (int x = 0; x < width; x += 2) {
        const auto sample = [&](int i) {
          return source_.sample(c, column_ * width + x + i, row_ * source_.mcu_height(c) + y);
        };
        cell(c, x, y).pairs[x % 8 / 2] = sample(0) | sample(1) << 16;
      }
    };
    for (int y = first; y < source_.mcu_height(0); y += stride) load_row(0, y);
    for (int i = first; i < 8 * (source_.components - 1); i += stride) load_row(1 + i / 8, i % 8);
  }

  const jpeg::Source& source_;
  Cells& cells_;
  int lane_;
  int column_;
  int row_;
  bool vector_loads_;
};

}  // namespace mjpegd::cuda
