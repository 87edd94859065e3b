#include "engine/unpacking.h"

#include <algorithm>
#include <cstring>

#include "encoder/base/arithmetic.h"

// The loops here are plain enough for the compiler to vectorise them.

namespace mjpegd {
namespace {

using InputRow = const std::uint8_t* __restrict;
template <class Sample>
using OutputRow = Sample* __restrict;

template <class Sample, bool BigEndian>
Sample sample_at(const std::uint8_t* row, std::ptrdiff_t x) {
  Sample sample = 0;
  std::memcpy(&sample, row + x * sizeof sample, sizeof sample);
  return BigEndian ? static_cast<Sample>(sample << 8 | sample >> 8) : sample;
}

std::uint8_t* row_of(const Frame& frame, int channel, int y) {
  const FrameLayout::Plane& plane =
      frame.layout.planes[frame.format.pixels->channels[channel].plane];
  return &frame.bytes[plane.offset + y * plane.stride];
}

void swap_bytes(InputRow in, OutputRow<std::uint16_t> out, int width) {
  for (int x = 0; x < width; ++x) out[x] = sample_at<std::uint16_t, true>(in, x);
}

/// The top bits are repeated below, so that white stays white.
template <bool BigEndian>
void unpack_rgb565(InputRow in, OutputRow<std::uint8_t> red, OutputRow<std::uint8_t> green,
                   OutputRow<std::uint8_t> blue, int width) {
  for (int x = 0; x < width; ++x) {
    const auto word = sample_at<std::uint16_t, BigEndian>(in, x);
    red[x] = static_cast<std::uint8_t>((word >> 8 & 0xF8) | word >> 13);
    green[x] = static_cast<std::uint8_t>((word >> 3 & 0xFC) | (word >> 9 & 3));
    blue[x] = static_cast<std::uint8_t>((word << 3 & 0xF8) | (word >> 2 & 7));
  }
}

/// A row of a mosaic has green and one more colour, its `own`, in the columns of `parity`. The
/// `other` colour is in the rows above and below.
template <class Sample, bool BigEndian>
void demosaic_row(InputRow above, InputRow row, InputRow below, OutputRow<Sample> own,
                  OutputRow<Sample> green, OutputRow<Sample> other, int width, int parity) {
  const auto mean = [](Sample a, Sample b) { return static_cast<Sample>(average(a, b)); };
  const auto pixel = [&](int left, int x, int right, bool is_own) {
    constexpr auto kAt = sample_at<Sample, BigEndian>;
    const Sample centre = kAt(row, x);
    const Sample beside = mean(kAt(row, left), kAt(row, right));
    const Sample upright = mean(kAt(above, x), kAt(below, x));
    const Sample corners =
        mean(mean(kAt(above, left), kAt(above, right)), mean(kAt(below, left), kAt(below, right)));
    const Sample cross = mean(beside, upright);
    own[x] = is_own ? centre : beside;
    green[x] = is_own ? cross : centre;
    other[x] = is_own ? corners : upright;
  };
  // The counter is as narrow as a sample, so that one vector of it serves one vector of pixels.
  auto phase = static_cast<Sample>(parity);
  for (int x = 1; x < width - 1; ++x, ++phase) pixel(x - 1, x, x + 1, (phase & 1) != 0);

  // At the edges the picture is mirrored, which keeps each colour in its columns.
  const int second = std::min(1, width - 1);
  const int last = width - 1;
  pixel(second, 0, second, parity == 0);
  pixel(last - second, last, last - second, last % 2 == parity);
}

template <class Sample, bool BigEndian>
void demosaic(const Frame& from, Frame& to, int y) {
  const PixelFormat& pixels = *from.format.pixels;
  const int last = from.format.height - 1;
  const int second = std::min(1, last);
  const bool red_row = y % 2 == pixels.red_y;
  const auto out = [&](int channel) { return reinterpret_cast<Sample*>(row_of(to, channel, y)); };
  demosaic_row<Sample, BigEndian>(row_of(from, 0, y == 0 ? second : y - 1), row_of(from, 0, y),
                                  row_of(from, 0, y == last ? last - second : y + 1),
                                  out(red_row ? 0 : 2), out(1), out(red_row ? 2 : 0),
                                  from.format.width, red_row ? pixels.red_x : 1 - pixels.red_x);
}

}  // namespace

void unpack_rows(const Frame& from, Frame& to, int top, int bottom) {
  using enum PixelFormat::Packing;
  const PixelFormat& pixels = *from.format.pixels;
  const int width = from.format.width;
  for (int y = top; y < bottom; ++y) {
    if (pixels.packing == big_endian) {
      for (int band = 0; band < from.format.bands; ++band) {
        swap_bytes(row_of(from, 0, y) + band * from.layout.band_bytes,
                   reinterpret_cast<std::uint16_t*>(row_of(to, 0, y) + band * to.layout.band_bytes),
                   width);
      }
    } else if (pixels.packing == rgb565) {
      (pixels.big_endian ? unpack_rgb565<true>
                         : unpack_rgb565<false>)(row_of(from, 0, y), row_of(to, 0, y),
                                                 row_of(to, 1, y), row_of(to, 2, y), width);
    } else if (pixels.depth == 8) {
      demosaic<std::uint8_t, false>(from, to, y);
    } else {
      (pixels.big_endian ? demosaic<std::uint16_t, true> : demosaic<std::uint16_t, false>)(from, to,
                                                                                           y);
    }
  }
}

}  // namespace mjpegd
