#include "tests/support/turbo.h"

#include <turbojpeg.h>

#include <cmath>
#include <stdexcept>

#include "encoder/jpeg/source.h"

namespace mjpegd::test {
namespace {

constexpr int kStrict = TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING;

struct Header {
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colours = 0;
};

std::optional<Header> read_header(tjhandle decoder, std::span<const std::uint8_t> jpeg) {
  Header h;
  if (tjDecompressHeader3(decoder, jpeg.data(), jpeg.size(), &h.width, &h.height, &h.sampling,
                          &h.colours) != 0)
    return {};
  return h;
}

int sampling_of(const PixelFormat& pixels) {
  if (pixels.family == PixelFormat::Family::gray) return TJSAMP_GRAY;
  if (pixels.chroma_shift_y == 1) return TJSAMP_420;
  return pixels.chroma_shift_x == 1 ? TJSAMP_422 : TJSAMP_444;
}

}  // namespace

Turbo::Turbo() : encoder_(tjInitCompress(), tjDestroy), decoder_(tjInitDecompress(), tjDestroy) {}

std::optional<Turbo::Decoded> Turbo::decode(std::span<const std::uint8_t> jpeg) {
  const auto header = read_header(decoder_.get(), jpeg);
  if (!header) return {};
  const auto [width, height, sampling, colours] = *header;
  Bytes padded(tjBufSizeYUV2(width, 1, height, sampling));
  if (tjDecompressToYUV2(decoder_.get(), jpeg.data(), jpeg.size(), padded.data(), width, 1, height,
                         kStrict) != 0)
    return {};

  Decoded decoded{width, height, {}};
  const std::uint8_t* row = padded.data();
  for (int c = 0; c < (sampling == TJSAMP_GRAY ? 1 : 3); ++c) {
    const int stride = tjPlaneWidth(c, width, sampling);
    for (int y = 0; y < tjPlaneHeight(c, height, sampling); ++y, row += stride) {
      if (y < height)
        decoded.planes[c].insert(decoded.planes[c].end(), row, row + std::min(stride, width));
    }
  }
  return decoded;
}

std::optional<Bytes> Turbo::decode_rgb(std::span<const std::uint8_t> jpeg) {
  const auto header = read_header(decoder_.get(), jpeg);
  if (!header) return {};
  Bytes rgb(std::size_t{3} * header->width * header->height);
  if (tjDecompress2(decoder_.get(), jpeg.data(), jpeg.size(), rgb.data(), 0, 0, 0, TJPF_RGB,
                    kStrict) != 0)
    return {};
  return rgb;
}

std::span<const std::uint8_t> Turbo::encode(const Frame& frame, int quality) {
  const FrameFormat& format = frame.format;
  const int sampling = sampling_of(*format.pixels);
  jpeg_.resize(
      std::max<std::size_t>(jpeg_.size(), tjBufSize(format.width, format.height, sampling)));
  std::uint8_t* out = jpeg_.data();
  unsigned long size = jpeg_.size();
  if (tjCompressFromYUV(encoder_.get(), frame.bytes.data(), format.width, 1, format.height,
                        sampling, &out, &size, quality,
                        TJFLAG_ACCURATEDCT | TJFLAG_NOREALLOC) != 0) {
    throw std::runtime_error(tjGetErrorStr2(encoder_.get()));
  }
  return {out, size};
}

double psnr(const Turbo::Decoded& decoded, const Frame& frame, Sampling sampling) {
  const jpeg::Source source(frame, sampling);
  double error = 1e-3;
  double samples = 0;
  for (int c = 0; c < source.components; ++c) {
    const Bytes plane = jpeg::converted_plane(source, c);
    if (plane.size() != decoded.planes[c].size()) return 0;
    for (std::size_t i = 0; i < plane.size(); ++i)
      error += std::pow(plane[i] - decoded.planes[c][i], 2);
    samples += static_cast<double>(plane.size());
  }
  return 10 * std::log10(255 * 255 * samples / error);
}

}  // namespace mjpegd::test
