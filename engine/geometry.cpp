#include "engine/geometry.h"
#include "encoder/base/arithmetic.h"

#include <algorithm>
#include <cstring>
#include "encoder/base/invariant.h"

namespace mjpegd {
namespace {

/// A way through a plane: where to start, and the bytes to the next pixel and to the next row.
struct Walk {
  const std::uint8_t* start;
  std::ptrdiff_t across;
  std::ptrdiff_t down;

  void mirror_columns(int columns) {
    start += (columns - 1) * across;
    across = -across;
  }
  void mirror_rows(int rows) {
    start += (rows - 1) * down;
    down = -down;
  }
};

/// It reads forwards, which the processor's prefetching needs more than writing does.
void copy_reversed(const std::uint8_t* from, std::uint8_t* to, int count) {
  int x = 0;
#pragma GCC unroll 4
  for (; x + 8 <= count; x += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, from + x, sizeof word);
    word = __builtin_bswap64(word);
    std::memcpy(to + count - x - 8, &word, sizeof word);
  }
  for (; x < count; ++x) to[count - 1 - x] = from[x];
}

/// In strips, so that a walk down the source's columns finds its cache lines again.
template <int Bytes>
void copy_walk(Walk walk, std::uint8_t* out, std::size_t stride, int columns, int rows) {
  const int strip = std::abs(walk.across) == Bytes ? columns : 64;
  for (int left = 0; left < columns; left += strip) {
    for (int row = 0; row < rows; ++row) {
      const int y = walk.down < 0 ? rows - 1 - row : row;  // The source is read in order.
      const std::uint8_t* from = walk.start + y * walk.down + left * walk.across;
      std::uint8_t* to = out + y * stride + left * Bytes;
      const int count = std::min(strip, columns - left);
      if (walk.across == Bytes) {
        std::memcpy(to, from, count * Bytes);
      } else if (walk.across == -1) {
        copy_reversed(from - (count - 1), to, count);
      } else {
        for (int x = 0; x < count; ++x) std::memcpy(to + x * Bytes, from + x * walk.across, Bytes);
      }
    }
  }
}

}  // namespace

Frame cropped(const Frame& frame, const Rectangle& window) {
  invariant(Rectangle{{frame.format.width, frame.format.height}}.contains(window),
            "a window lies within its picture");
  Frame part = frame;
  part.format.width = window.size.width;
  part.format.height = window.size.height;
  const FrameLayout extent = *lay_out({part.format.pixels, part.format.width, part.format.height});
  const PixelFormat& pixels = *frame.format.pixels;
  for (int c = 0; c < pixels.channel_count(); ++c) {
    const PixelFormat::Channel& channel = pixels.channels[c];
    const FrameLayout::Plane& whole = frame.layout.planes[channel.plane];
    const std::size_t x = window.x >> (c == 0 ? 0 : pixels.chroma_shift_x);
    const std::size_t y = window.y >> (c == 0 ? 0 : pixels.chroma_shift_y);
    FrameLayout::Plane& plane = part.layout.planes[channel.plane] = extent.planes[channel.plane];
    plane.offset = whole.offset + y * whole.stride + x * channel.step;
    plane.stride = whole.stride;
  }
  return part;
}

Turn Turn::of(int degrees, std::optional<Flip> flip) {
  const bool columns = (degrees == 90 || degrees == 180) != (flip && flip != Flip::vertical);
  const bool rows = (degrees == 270 || degrees == 180) != (flip && flip != Flip::horizontal);
  return degrees % 180 == 0 ? Turn{false, columns, rows} : Turn{true, rows, columns};
}

void reorient(const Frame& from, Frame& to, int degrees, std::optional<Flip> flip) {
  const PixelFormat& in = *from.format.pixels;
  const PixelFormat& out = *to.format.pixels;
  const Turn turn = Turn::of(degrees, flip);
  const int bytes = out.channels[0].step;
  for (int c = 0; c < to.layout.plane_count; ++c) {
    const PixelFormat::Channel& channel = in.channels[c];
    const FrameLayout::Plane& source = from.layout.planes[channel.plane];
    const FrameLayout::Plane& target = to.layout.planes[out.channels[c].plane];
    const int repeats =
        c > 0 && turn.transposed ? 1 << (in.chroma_shift_x - out.chroma_shift_y) : 1;
    const int columns = static_cast<int>(target.row_bytes) / bytes;
    const int rows = divide_up(target.rows, repeats);

    Walk walk = {&from.bytes[source.offset + channel.offset], channel.step,
                 static_cast<std::ptrdiff_t>(source.stride)};
    if (turn.from_the_right) walk.mirror_columns(turn.transposed ? rows : columns);
    if (turn.from_the_bottom) walk.mirror_rows(turn.transposed ? columns : rows);
    if (turn.transposed) std::swap(walk.across, walk.down);

    std::uint8_t* top = &to.bytes[target.offset];
    (bytes == 1 ? copy_walk<1> : copy_walk<2>)(walk, top, repeats * target.stride, columns, rows);
    for (int y = 0; y < target.rows; ++y) {
      if (y % repeats != 0)
        std::memcpy(top + y * target.stride, top + (y - 1) * target.stride, target.row_bytes);
    }
  }
}

}  // namespace mjpegd
