#include "server/cli/verifier.h"

#include <turbojpeg.h>

#include <algorithm>
#include <cmath>

#include "encoder/base/text.h"
#include "encoder/jpeg/source.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

double squared_error(const jpeg::Source& source, int component, const std::uint8_t* decoded,
                     int stride) {
  const std::vector<std::uint8_t> expected = jpeg::converted_plane(source, component);
  const std::ptrdiff_t width = source.width(component);
  std::int64_t sum = 0;
  for (std::ptrdiff_t y = 0; y < source.height(component); ++y) {
    for (std::ptrdiff_t x = 0; x < width; ++x) {
      const std::int64_t difference = decoded[y * stride + x] - expected[y * width + x];
      sum += difference * difference;
    }
  }
  return static_cast<double>(sum);
}

}  // namespace

void Verifier::Distortion::operator+=(const Distortion& other) {
  squared_error += other.squared_error;
  samples += other.samples;
}

double Verifier::Distortion::psnr() const {
  return squared_error == 0 ? HUGE_VAL : 10 * std::log10(255 * 255 * samples / squared_error);
}

Verifier::Verifier(Sampling sampling)
    : sampling_(sampling), decoder_(tjInitDecompress(), tjDestroy), worst_psnr_(HUGE_VAL) {}

Result<> Verifier::check(const Frame& frame, const Packet& packet) {
  const auto fault = [this](std::string_view reason) {
    return errors::bad_frame(
        "frame {} fails verification: {}; this is a bug in mjpegd, please report it", frames_,
        reason);
  };
  ++frames_;
  const jpeg::Source source(frame, sampling_);
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colour_space = 0;
  if (tjDecompressHeader3(decoder_.get(), packet.bytes.data(), packet.bytes.size(), &width, &height,
                          &sampling, &colour_space) != 0) {
    return fault(tjGetErrorStr2(decoder_.get()));
  }
  if (width != frame.format.width || height != frame.format.height) return fault("wrong size");

  std::array<std::uint8_t*, 3> planes{};
  std::array<int, 3> strides{};
  for (int c = 0; c < source.components; ++c) {
    strides[c] = tjPlaneWidth(c, width, sampling);
    const int rows = tjPlaneHeight(c, height, sampling);
    if (strides[c] < source.width(c) || rows < source.height(c)) return fault("wrong sampling");
    decoded_[c].resize(static_cast<std::size_t>(strides[c]) * rows);
    planes[c] = decoded_[c].data();
  }
  if (source.components == 1 && sampling != TJSAMP_GRAY) return fault("wrong sampling");
  if (tjDecompressToYUVPlanes(decoder_.get(), packet.bytes.data(), packet.bytes.size(),
                              planes.data(), width, strides.data(), height,
                              TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING) != 0) {
    return fault(tjGetErrorStr2(decoder_.get()));
  }

  Distortion whole;
  for (int c = 0; c < source.components; ++c) {
    const Distortion plane{squared_error(source, c, planes[c], strides[c]),
                           1.0 * source.width(c) * source.height(c)};
    components_[c] += plane;
    whole += plane;
  }
  all_ += whole;
  worst_psnr_ = std::min(worst_psnr_, whole.psnr());
  return {};
}

std::string Verifier::summary() const {
  constexpr std::array kNames = {"Y", "Cb", "Cr"};
  std::string line = fmt::format("verified: PSNR {:.2f} dB (", all_.psnr());
  for (std::size_t c = 0; c < kNames.size() && components_[c].samples > 0; ++c) {
    line += fmt::format("{} {:.2f}, ", kNames[c], components_[c].psnr());
  }
  return fmt::format("{}worst frame {:.2f})", line, worst_psnr_);
}

}  // namespace mjpegd
