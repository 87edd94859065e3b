#include "engine/masking.h"

#include <algorithm>

#include "encoder/arithmetic.h"
#include "engine/geometry.h"

namespace mjpegd {
namespace {

int black_of(const FrameFormat& format, int channel) {
  const PixelFormat& pixels = *format.pixels;
  const bool chroma = channel > 0 && pixels.family == PixelFormat::Family::yuv;
  // Grey is 0 in either range, since `levels` may show what is darker than limited black.
  const bool limited = format.range == Range::limited && pixels.family != PixelFormat::Family::gray;
  return (chroma ? 128 : limited ? 16 : 0) << (pixels.high_bits ? 8 : pixels.depth - 8);
}

void fill_black(Frame& frame, const Rectangle& part, int index) {
  const PixelFormat& pixels = *frame.format.pixels;
  const PixelFormat::Channel& channel = pixels.channels[index];
  const FrameLayout::Plane& plane = frame.layout.planes[channel.plane];
  const int shift_x = index == 0 ? 0 : pixels.chroma_shift_x;
  const int shift_y = index == 0 ? 0 : pixels.chroma_shift_y;
  const int right = shift_up(std::min(part.x + part.size.width, frame.format.width), shift_x);
  const int bottom = shift_up(std::min(part.y + part.size.height, frame.format.height), shift_y);
  const int black = black_of(frame.format, index);
  for (int y = std::max(part.y, 0) >> shift_y; y < bottom; ++y) {
    std::uint8_t* row = &frame.bytes[plane.offset + y * plane.stride + channel.offset];
    for (int x = std::max(part.x, 0) >> shift_x; x < right; ++x) {
      std::uint8_t* sample = row + static_cast<std::ptrdiff_t>(x) * channel.step;
      sample[0] = static_cast<std::uint8_t>(black);
      if (pixels.depth > 8) sample[1] = static_cast<std::uint8_t>(black >> 8);
    }
  }
}

Frame band_of(Frame frame, int band) {
  frame.bytes = frame.bytes.subspan(band * frame.layout.band_bytes);
  return frame;
}

}  // namespace

Mask stored_mask(const Mask& upright, const FrameFormat& stored, int shrink) {
  const Orientation orientation = stored.orientation;
  const Turn turn = Turn::of(orientation.degrees,
                             orientation.mirrored ? std::optional(Flip::horizontal) : std::nullopt);
  Mask mask = upright;
  for (Rectangle& part : mask) {
    if (turn.transposed) part = {{part.size.height, part.size.width}, part.y, part.x};
    if (turn.from_the_right) part.x = stored.width - part.x - part.size.width;
    if (turn.from_the_bottom) part.y = stored.height - part.y - part.size.height;
    const Point corner = {part.x / shrink, part.y / shrink};
    part = {{divide_up(part.x + part.size.width, shrink) - corner.x,
             divide_up(part.y + part.size.height, shrink) - corner.y},
            corner.x,
            corner.y};
  }
  return mask;
}

void copy_masked(const Frame& from, const Mask& mask, Frame& to) {
  for (int band = 0; band < to.format.bands; ++band) {
    Frame target = band_of(to, band);
    copy_pixels(band_of(from, band), target);
    for (const Rectangle& part : mask) {
      for (int c = 0; c < to.format.pixels->channel_count(); ++c) fill_black(target, part, c);
    }
  }
}

}  // namespace mjpegd
