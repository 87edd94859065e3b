#include "encoder/jpeg/source.h"

#include <cmath>

namespace mjpegd::jpeg {
namespace {

using Family = PixelFormat::Family;
using Triple = std::array<double, 3>;

struct LumaWeights {
  double red;
  double blue;
};

LumaWeights luma_weights(Matrix matrix) {
  if (matrix == Matrix::bt709) return {0.2126, 0.0722};
  if (matrix == Matrix::bt2020) return {0.2627, 0.0593};
  return {0.299, 0.114};
}

// In these two, chroma is centred on zero, so both are linear.
Triple to_rgb(const Triple& yuv, LumaWeights weights) {
  const double red = yuv[0] + 2 * (1 - weights.red) * yuv[2];
  const double blue = yuv[0] + 2 * (1 - weights.blue) * yuv[1];
  const double green = yuv[0] - weights.red * red - weights.blue * blue;
  return {red, green / (1 - weights.red - weights.blue), blue};
}

Triple to_jfif(const Triple& rgb) {
  const auto [red, blue] = luma_weights(Matrix::bt601);
  const double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
  return {luma, (rgb[2] - luma) / (2 * (1 - blue)), (rgb[0] - luma) / (2 * (1 - red))};
}

/// The JFIF colour of a pixel whose channels are given in 8-bit levels.
Triple convert(const FrameFormat& format, Triple pixel) {
  const PixelFormat& pixels = *format.pixels;
  const bool limited = format.range == Range::limited;
  const double full_scale = 256 - 256.0 / (1 << pixels.depth);
  for (int c = 0; c < 3; ++c) {
    if (c > 0 && pixels.family != Family::rgb) {
      pixel[c] = (pixel[c] - 128) * 255 / (limited ? 224 : full_scale);
    } else {
      pixel[c] = limited ? (pixel[c] - 16) * 255 / 219 : pixel[c] * 255 / full_scale;
    }
  }
  if (pixels.family == Family::gray) return {pixel[0], 128, 128};
  if (pixels.family == Family::yuv) pixel = to_rgb(pixel, luma_weights(format.matrix));
  const Triple jfif = to_jfif(pixel);
  return {jfif[0], jfif[1] + 128, jfif[2] + 128};
}

/// The conversion is affine, so its values at mid-grey and one level away describe it.
std::array<Source::Mix, 3> mixes_for(const FrameFormat& format) {
  const Triple centre = convert(format, {128, 128, 128});
  std::array<Source::Mix, 3> mixes;
  for (int channel = 0; channel < 3; ++channel) {
    Triple nudged = {128, 128, 128};
    nudged[channel] += 1;
    nudged = convert(format, nudged);
    for (int c = 0; c < 3; ++c) {
      mixes[c].weights[channel] =
          static_cast<std::int16_t>(std::lround(512 * (nudged[c] - centre[c])));
      mixes[c].offset = static_cast<std::int16_t>(std::lround(4 * centre[c]));
    }
    // Luma's gain errs upwards, so that black and white land on the clamps and not just short.
    if (channel == 0 && format.pixels->family != Family::rgb) {
      mixes[0].weights[0] =
          static_cast<std::int16_t>(std::ceil(512 * (nudged[0] - centre[0]) - 0.01));
    }
  }
  return mixes;
}

}  // namespace

Source::Source(const Frame& frame, Sampling sampling, const std::uint8_t* bytes)
    : mixes(mixes_for(frame.format)) {
  const FrameFormat& format = frame.format;
  const PixelFormat& pixels = *format.pixels;
  sampling = resolve_sampling(sampling, pixels);
  picture_width = format.width;
  picture_height = format.height;
  components = sampling == Sampling::gray ? 1 : 3;
  shift_x = sampling == Sampling::yuv420 || sampling == Sampling::yuv422 ? 1 : 0;
  shift_y = sampling == Sampling::yuv420 ? 1 : 0;

  if (bytes == nullptr) bytes = frame.bytes.data();
  for (int c = 0; c < 3; ++c) {
    const PixelFormat::Channel& channel = pixels.channels[c < pixels.channel_count() ? c : 0];
    const FrameLayout::Plane& plane = frame.layout.planes[channel.plane];
    channels[c] = {bytes + plane.offset, plane.stride, channel.offset, channel.step};
  }
  channel_shift_x = pixels.chroma_shift_x;
  channel_shift_y = pixels.chroma_shift_y;
  deep = pixels.depth > 8;
  spare_bits = deep && !pixels.high_bits ? 16 - pixels.depth : 0;

  const bool jfif_colours = pixels.family == Family::yuv
                                ? format.matrix == Matrix::bt601
                                : pixels.family == Family::gray && components == 1;
  converting = deep || format.range == Range::limited || !jfif_colours;
}

std::vector<std::uint8_t> converted_plane(const Source& source, int component) {
  std::vector<std::uint8_t> plane;
  plane.reserve(static_cast<std::size_t>(source.width(component)) * source.height(component));
  for (int y = 0; y < source.height(component); ++y) {
    for (int x = 0; x < source.width(component); ++x) {
      plane.push_back(static_cast<std::uint8_t>((source.sample(component, x, y) + 2) / 4));
    }
  }
  return plane;
}

}  // namespace mjpegd::jpeg
