#pragma once

#include <cstddef>
#include <cstdint>

#include "encoder/base/arithmetic.h"
#include "encoder/base/frame.h"

namespace mjpegd {

/// The bits that a sample has in a 16-bit lane, which leaves room for differences and small sums.
inline constexpr int kShortBits = 13;

/// Samples that a step reads or writes as T: an array of them, or a channel of a frame.
template <class T>
struct Plane {
  std::uint8_t* data = nullptr;
  std::size_t stride = 0;  ///< Bytes.
  Size size;

  // These describe a frame's channel. A 16-bit T reads it scaled to kShortBits, and any other T
  // reads it less `bias`.
  int step = 0;  ///< Bytes from one sample to the next; 0 for an array.
  int depth = 8;
  int lowest_bit = 0;  ///< Where the value starts in a 16-bit word.
  int bias = 0;

  Point shift;  ///< Reading (x, y) gives the sample at (x, y) + shift, or the nearest one.

  [[nodiscard]] MJPEGD_SHARED std::uint8_t* bytes(int y) const { return data + stride * y; }
  [[nodiscard]] MJPEGD_SHARED T* row(int y) const { return reinterpret_cast<T*>(bytes(y)); }
};

constexpr Size halved(Size size) { return {shift_up(size.width, 1), shift_up(size.height, 1)}; }

/// A channel of a frame whose bytes lie at `pixels`.
template <class T>
Plane<T> channel_plane(const Frame& frame, int index, const std::uint8_t* pixels) {
  const PixelFormat& format = *frame.format.pixels;
  const PixelFormat::Channel& channel = format.channels[index];
  const FrameLayout::Plane& plane = frame.layout.planes[channel.plane];
  return {.data = const_cast<std::uint8_t*>(pixels) + plane.offset + channel.offset,
          .stride = plane.stride,
          .size = {shift_up(frame.format.width, index == 0 ? 0 : format.chroma_shift_x),
                   shift_up(frame.format.height, index == 0 ? 0 : format.chroma_shift_y)},
          .step = channel.step,
          .depth = format.depth,
          .lowest_bit = format.high_bits ? 16 - format.depth : 0};
}

/// Converts a shift in pixels to a channel's samples.
constexpr Point channel_shift(const PixelFormat& format, int index, Point shift) {
  if (index == 0) return shift;
  return {shift.x / (1 << format.chroma_shift_x), shift.y / (1 << format.chroma_shift_y)};
}

/// Allocates from a workspace in whole cache lines. Without a workspace, it only counts what is
/// needed.
class Arena {
 public:
  static constexpr std::size_t kLine = 64;

  explicit Arena(std::uint8_t* workspace = nullptr) : workspace_(workspace) {}

  template <class T>
  T* take(std::size_t count) {
    const std::size_t start = used_;
    used_ += round_up(count * sizeof(T), kLine);
    return workspace_ == nullptr ? nullptr : reinterpret_cast<T*>(workspace_ + start);
  }

  template <class T>
  Plane<T> plane(Size size) {
    // An odd number of lines, or the rows of a tile would compete for a few sets of the cache.
    const std::size_t stride = (divide_up(size.width * sizeof(T), kLine) | 1) * kLine;
    return {.data = take<std::uint8_t>(stride * size.height), .stride = stride, .size = size};
  }

  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  std::uint8_t* workspace_;
  std::size_t used_ = 0;
};

}  // namespace mjpegd
