#include "encoder/filters/motion.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "encoder/steps/window.h"

namespace mjpegd::filters {
namespace {

/// The search covers this fraction of a side, either way.
constexpr int kReachDivisor = 8;
/// Of the correlation, where 1 is a perfect match.
constexpr double kLeastMatch = 0.35;

/// A profile's slopes, with unit energy. Strong edges are tamed, or a lamp could outvote the scene.
std::vector<float> features(const std::vector<std::uint32_t>& profile) {
  std::vector<float> slopes(profile.size());
  double mean = 0;
  for (std::size_t i = 1; i + 1 < profile.size(); ++i) {
    slopes[i] = static_cast<float>(std::int64_t{profile[i + 1]} - profile[i - 1]);
    mean += std::abs(slopes[i]) / static_cast<double>(profile.size());
  }
  if (mean == 0) return slopes;
  // Their own local mean is taken off too: what is left correlates to a narrow peak.
  std::vector<float> tamed(slopes.size());
  double energy = 0;
  for (std::size_t i = 4; i + 4 < slopes.size(); ++i) {
    const float detail = slopes[i] - (slopes[i - 3] + slopes[i + 3]) / 2;
    tamed[i] = detail / (std::abs(detail) + static_cast<float>(mean));
    energy += tamed[i] * tamed[i];
  }
  const auto unit = static_cast<float>(energy > 0 ? 1 / std::sqrt(energy) : 0);
  for (float& value : tamed) value *= unit;
  return tamed;
}

template <class Sample>
std::uint32_t add_run(std::uint32_t* column_sums, int first, int end, Sample sample) {
  std::uint32_t sum = 0;
  for (int x = first; x < end; ++x) {
    const std::uint32_t value = sample(x);
    column_sums[x] += value;
    sum += value;
  }
  return sum;
}

}  // namespace

MotionFinder::Axis::Axis(int pixels)
    : length(pixels),
      fft(std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(pixels))),
                     +Fft::kLeastPoints, +Fft::kMostPoints)) {
  for (auto& profile : profiles) profile.resize(length);
  for (auto& spectrum : spectra) spectrum.resize(fft.points);
  last_spectra = spectra;
}

void MotionFinder::Axis::transform(int index, Fft::Kernel kernel) {
  const std::vector<float> real = features(profiles[2 * index]);
  const std::vector<float> imaginary = features(profiles[2 * index + 1]);
  std::vector<Complex> room(2 * fft.points);
  for (int i = 0; i < length; ++i) room[i] = {real[i], imaginary[i]};
  spectra[index].swap(last_spectra[index]);
  kernel(fft, room.data(), spectra[index].data(), &room[fft.points]);
}

std::optional<double> MotionFinder::Axis::correlate(Fft::Kernel kernel) {
  const int points = fft.points;
  std::vector<Complex> room(3 * points);
  double energy = 0;
  for (int index = 0; index < kTransforms; ++index) {
    for (int i = 0; i < points; ++i) {
      const Complex now = spectra[index][i];
      const Complex last = last_spectra[index][i];
      // The conjugate, so that the forward transform serves as the inverse.
      room[i] += Complex(now.real() * last.real() + now.imag() * last.imag(),
                         now.real() * last.imag() - now.imag() * last.real());
      energy += (std::norm(now) + std::norm(last)) / 2;
    }
  }
  kernel(fft, room.data(), &room[points], &room[2 * points]);
  const auto match = [&](int shift) -> double {
    return room[points + (shift & (points - 1))].real();
  };
  int best = 0;
  for (int shift = -length / kReachDivisor; shift <= length / kReachDivisor; ++shift) {
    if (match(shift) > match(best)) best = shift;
  }
  if (match(best) <= kLeastMatch * energy) return {};
  const double bend = match(best - 1) - 2 * match(best) + match(best + 1);
  const double fraction = bend < 0 ? (match(best - 1) - match(best + 1)) / (2 * bend) : 0;
  return best + std::clamp(fraction, -0.5, 0.5);
}

MotionFinder::MotionFinder(Size size) : axes_{Axis(size.width), Axis(size.height)} {}

void MotionFinder::sum_strip(const Frame& frame, int strip) {
  const bool rgb = frame.format.pixels->family == PixelFormat::Family::rgb;
  const Plane<int> plane = channel_plane<int>(frame, rgb ? 1 : 0, frame.bytes.data());
  const auto [width, height] = plane.size;
  std::uint32_t* column_sums = axes_[0].profiles[strip].data();
  std::fill_n(column_sums, width, 0);
  for (int y = height * strip / kStrips; y < height * (strip + 1) / kStrips; ++y) {
    const std::uint8_t* row = plane.bytes(y);
    for (int part = 0; part < kStrips; ++part) {
      const int first = width * part / kStrips;
      const int end = width * (part + 1) / kStrips;
      axes_[1].profiles[part][y] =
          plane.step == 1
              ? add_run(column_sums, first, end, [row](int x) { return row[x]; })
              : add_run(column_sums, first, end, [=](int x) { return sample_of(plane, row, x); });
    }
  }
}

MotionFinder::Motion MotionFinder::next(const Frame& frame, Backend& backend) {
  const Fft::Kernel kernel = backend.fourier();
  backend.share(kStrips, [&](int strip) { sum_strip(frame, strip); });
  backend.share(2 * kTransforms, [&](int i) { axes_[i % 2].transform(i / 2, kernel); });
  return {axes_[0].correlate(kernel), axes_[1].correlate(kernel)};
}

}  // namespace mjpegd::filters
