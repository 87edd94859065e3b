#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "encoder/base/arithmetic.h"
#include "encoder/base/frame.h"
#include "encoder/settings.h"

namespace mjpegd::jpeg {

/// Samples reach the DCT as JFIF levels with two fractional bits.
inline constexpr int kMaxSample = 255 * 4;

/// The JPEG's picture, in components and minimum coded units.
struct Geometry {
  int picture_width = 0;
  int picture_height = 0;
  int components = 0;
  int shift_x = 0;  ///< log2 of the chroma subsampling.
  int shift_y = 0;

  [[nodiscard]] MJPEGD_SHARED int width(int component) const {
    return shift_up(picture_width, component == 0 ? 0 : shift_x);
  }
  [[nodiscard]] MJPEGD_SHARED int height(int component) const {
    return shift_up(picture_height, component == 0 ? 0 : shift_y);
  }
  [[nodiscard]] MJPEGD_SHARED int mcu_width(int component) const {
    return component == 0 ? 8 << shift_x : 8;
  }
  [[nodiscard]] MJPEGD_SHARED int mcu_height(int component) const {
    return component == 0 ? 8 << shift_y : 8;
  }
  [[nodiscard]] MJPEGD_SHARED int mcus_across() const {
    return shift_up(picture_width, 3 + shift_x);
  }
  [[nodiscard]] MJPEGD_SHARED int mcus_down() const {
    return shift_up(picture_height, 3 + shift_y);
  }
  [[nodiscard]] MJPEGD_SHARED int mcus() const { return mcus_across() * mcus_down(); }
  [[nodiscard]] MJPEGD_SHARED int luma_blocks() const { return 1 << (shift_x + shift_y); }
  [[nodiscard]] MJPEGD_SHARED int mcu_blocks() const { return luma_blocks() + components - 1; }
};

/// A frame seen as JFIF components. `sample` defines, to the bit, what every kernel must load.
struct Source : Geometry {
  struct Channel {
    const std::uint8_t* plane = nullptr;
    std::size_t stride = 0;
    int offset = 0;
    int step = 0;

    [[nodiscard]] MJPEGD_SHARED const std::uint8_t* at(int x, int y) const {
      return plane + static_cast<std::size_t>(y) * stride + static_cast<std::size_t>(x) * step;
    }
  };

  /// A row of the conversion matrix, range included. A weight of 512 is unity.
  struct Mix {
    std::array<std::int16_t, 3> weights{};
    std::int16_t offset = 0;

    /// Takes the three channels as `raw` gives them.
    [[nodiscard]] MJPEGD_SHARED int operator()(int first, int second, int third) const {
      const int sum = offset + multiply_rounded(first - 0x8000, weights[0]) +
                      multiply_rounded(second - 0x8000, weights[1]) +
                      multiply_rounded(third - 0x8000, weights[2]);
      return std::min(std::max(sum, 0), +kMaxSample);
    }
  };

  std::array<Channel, 3> channels;  ///< Grey is given its luma three times, with no weight.
  std::array<Mix, 3> mixes;
  int channel_shift_x = 0;  ///< log2 of the subsampling of channels 1 and 2.
  int channel_shift_y = 0;
  int spare_bits = 0;      ///< Unused high bits of a 16-bit sample.
  bool deep = false;       ///< Samples take two bytes.
  bool converting = true;  ///< False if each component is simply its 8-bit channel.

  Source() = default;
  /// `bytes` stands in for the frame's own: a GPU gives the address of its copy.
  Source(const Frame& frame, Sampling sampling, const std::uint8_t* bytes = nullptr);

  [[nodiscard]] bool is_packed_rgb() const { return channels[0].step >= 3; }

  /// A channel's sample, scaled to 16 bits.
  [[nodiscard]] MJPEGD_SHARED int raw(int channel, int x, int y) const {
    const std::uint8_t* bytes = channels[channel].at(x, y) + channels[channel].offset;
    return deep ? ((bytes[0] | bytes[1] << 8) << spare_bits) & 0xFFFF : bytes[0] << 8;
  }

  /// A channel at a component's resolution: repeated where it is coarser, averaged where finer.
  [[nodiscard]] MJPEGD_SHARED int resampled(int channel, int component, int x, int y) const {
    const int to_x = component == 0 ? 0 : shift_x;
    const int to_y = component == 0 ? 0 : shift_y;
    const int from_x = channel == 0 ? 0 : channel_shift_x;
    const int from_y = channel == 0 ? 0 : channel_shift_y;
    const int left = (x << to_x) >> from_x;
    const int top = (y << to_y) >> from_y;
    if (to_x <= from_x && to_y <= from_y) return raw(channel, left, top);
    const int right = std::min(((x + 1) << to_x) - 1, picture_width - 1) >> from_x;
    const int bottom = std::min(((y + 1) << to_y) - 1, picture_height - 1) >> from_y;
    return average(average(raw(channel, left, top), raw(channel, left, bottom)),
                   average(raw(channel, right, top), raw(channel, right, bottom)));
  }

  /// From 0 to kMaxSample. Past the picture's edges, the last column and row repeat.
  [[nodiscard]] MJPEGD_SHARED int sample(int component, int x, int y) const {
    x = std::min(x, width(component) - 1);
    y = std::min(y, height(component) - 1);
    if (!converting) return resampled(component, component, x, y) >> 6;
    return mixes[component](resampled(0, component, x, y), resampled(1, component, x, y),
                            resampled(2, component, x, y));
  }
};

/// A component as tight rows of 8-bit levels: what a perfect decoder would give back.
std::vector<std::uint8_t> converted_plane(const Source& source, int component);

}  // namespace mjpegd::jpeg
