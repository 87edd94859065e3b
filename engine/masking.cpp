#include "engine/masking.h"

#include <algorithm>

#include "encoder/base/arithmetic.h"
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

/// How many pixels unpacking or decoding carries a sample's colour into those around it.
int reach_of_colour(const FrameFormat& stored) {
  if (stored.pixels->packing == PixelFormat::Packing::bayer) return 1;
  // A JPEG with an unusual sampling is decoded to RGB, where nothing tells of its chroma's grid.
  return stored.jpeg != Jpeg::no && stored.pixels->family == PixelFormat::Family::rgb ? 3 : 0;
}

/// It may reach past the right and bottom edges, but not past the others.
Rectangle grown(const Rectangle& part, int margin) {
  const Point corner = {std::max(part.x - margin, 0), std::max(part.y - margin, 0)};
  return {
      {part.x + part.size.width + margin - corner.x, part.y + part.size.height + margin - corner.y},
      corner.x,
      corner.y};
}

Frame band_of(Frame frame, int band) {
  frame.bytes = frame.bytes.subspan(band * frame.layout.band_bytes);
  return frame;
}

}  // namespace

Result<std::vector<Rectangle>> stored_mask(const Mask& mask, const FrameFormat& stored,
                                           int shrink) {
  std::vector<Rectangle> parts = TRY(place_mask(mask, stored));
  const Orientation orientation =
      stored.orientation == Orientation{} ? stored.ignored_orientation : stored.orientation;
  const Turn turn = Turn::of(orientation.degrees,
                             orientation.mirrored ? std::optional(Flip::horizontal) : std::nullopt);
  for (Rectangle& part : parts) {
    if (turn.transposed) part = {{part.size.height, part.size.width}, part.y, part.x};
    if (turn.from_the_right) part.x = stored.width - part.x - part.size.width;
    if (turn.from_the_bottom) part.y = stored.height - part.y - part.size.height;
    const Point corner = {part.x / shrink, part.y / shrink};
    part = {{divide_up(part.x + part.size.width, shrink) - corner.x,
             divide_up(part.y + part.size.height, shrink) - corner.y},
            corner.x,
            corner.y};
    part = grown(part, reach_of_colour(stored));
  }
  return parts;
}

void copy_masked(const Frame& from, std::span<const Rectangle> parts, Frame& to) {
  for (int band = 0; band < to.format.bands; ++band) {
    Frame target = band_of(to, band);
    copy_pixels(band_of(from, band), target);
    for (const Rectangle& part : parts) {
      for (int c = 0; c < to.format.pixels->channel_count(); ++c) fill_black(target, part, c);
    }
  }
}

}  // namespace mjpegd
