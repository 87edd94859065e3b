#include "server/modules/ffmpeg/transparency.h"

#include <cstring>
#include <vector>

extern "C" {
#include <libavutil/pixdesc.h>
}

namespace mjpegd {
namespace {

/// Returns the alpha of an opaque pixel.
unsigned read_alpha(const AVFrame& picture, int y, std::vector<std::uint16_t>& row) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(AVPixelFormat(picture.format));
  if ((layout.flags & AV_PIX_FMT_FLAG_PAL) != 0) {
    const std::uint8_t* indices = picture.data[0] + std::ptrdiff_t{y} * picture.linesize[0];
    for (std::size_t x = 0; x < row.size(); ++x) row[x] = picture.data[1][4 * indices[x] + 3];
    return UINT8_MAX;
  }
  const int alpha = layout.nb_components - 1;
  av_read_image_line2(row.data(), const_cast<const std::uint8_t**>(picture.data), picture.linesize,
                      &layout, 0, y, alpha, picture.width, 0, sizeof row[0]);
  return (1U << layout.comp[alpha].depth) - 1;
}

unsigned white_of(const FrameFormat& format, int channel) {
  const int depth = format.pixels->depth;
  if (format.pixels->family == PixelFormat::Family::yuv && channel > 0) return 128U << (depth - 8);
  return format.range == Range::limited ? 235U << (depth - 8) : (1U << depth) - 1;
}

}  // namespace

void lay_over_white(const AVFrame& picture, Frame& frame) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(AVPixelFormat(picture.format));
  const PixelFormat& pixels = *frame.format.pixels;
  if ((layout.flags & AV_PIX_FMT_FLAG_ALPHA) == 0 || (layout.flags & AV_PIX_FMT_FLAG_FLOAT) != 0)
    return;
  const std::size_t sample_bytes = pixels.depth > 8 ? 2 : 1;
  std::vector<std::uint16_t> alphas(picture.width);
  for (int y = 0; y < picture.height; ++y) {
    const std::uint64_t opaque = read_alpha(picture, y, alphas);
    for (int c = 0; c < pixels.channel_count(); ++c) {
      const int shift_x = c == 0 ? 0 : pixels.chroma_shift_x;
      const int shift_y = c == 0 ? 0 : pixels.chroma_shift_y;
      if (y % (1 << shift_y) != 0) continue;
      const PixelFormat::Channel& channel = pixels.channels[c];
      const FrameLayout::Plane& plane = frame.layout.planes[channel.plane];
      const std::uint64_t white = white_of(frame.format, c);
      std::uint8_t* at =
          &frame.bytes[plane.offset + (y >> shift_y) * plane.stride + channel.offset];
      for (int x = 0; x < picture.width; x += 1 << shift_x, at += channel.step) {
        const std::uint64_t alpha = alphas[x];
        if (alpha >= opaque) continue;
        std::uint16_t sample = 0;
        std::memcpy(&sample, at, sample_bytes);
        sample = static_cast<std::uint16_t>(
            (sample * alpha + white * (opaque - alpha) + opaque / 2) / opaque);
        std::memcpy(at, &sample, sample_bytes);
      }
    }
  }
}

}  // namespace mjpegd
