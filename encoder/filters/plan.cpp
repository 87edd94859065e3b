#include "encoder/filters/plan.h"

#include <cmath>

#include "encoder/filters/noise.h"

namespace mjpegd::filters {
namespace {

/// An estimate below this is the grain of clean footage, or its rounding.
constexpr double kLeastNoise = 1.75;

/// The deviation of each Laplacian level, for white noise of 1.
constexpr std::array kLevelNoise = {0.86, 0.21, 0.09, 0.045, 0.022};
/// A neighbour that differs by so many deviations has no weight.
constexpr double kSimilarWithin = 4.4;

constexpr int kWaveletLevels = 4;
/// Of nine coefficients of pure noise, few have more than this many times their mean energy.
constexpr double kErasedEnergy = 1.5;

void add_pyramid(Stages& stages, Plane<std::int16_t> fine, Plane<std::int16_t> out, double noise,
                 Arena& workspace) {
  constexpr int kLevels = kLevelNoise.size();

  for (int level = 0; level < kLevels; ++level) {
    Smooth smooth{
        .fine = fine, .coarse = workspace.plane<std::int16_t>(halved(fine.size)), .out = out};
    if (level + 1 < kLevels)
      smooth.coarse_correction = workspace.plane<std::int16_t>(smooth.coarse.size);

    const double within = std::ldexp(kSimilarWithin * kLevelNoise[level] * noise, kShortBits - 8);
    const double scale = 256 / std::clamp(within, 16.1, 4095.0);
    smooth.shift = std::max(std::ilogb(scale) + 1, 0);
    smooth.scale = static_cast<int>(std::ldexp(scale, 15 - smooth.shift));
    smooth.unscale = static_cast<int>(2048 / scale);

    add_step(stages, level, Reduce{fine, smooth.coarse});
    add_step(stages, 2 * kLevels - 1 - level, smooth);
    fine = smooth.coarse;
    out = smooth.coarse_correction;
  }
}

}  // namespace

void add_shrinkage(Stages& stages, const Plane<float>& from, const Plane<float>& to, double noise,
                   Arena& workspace) {
  Analyse forward;
  Synthesise inverse;
  forward.picture = from;
  inverse.picture = to;
  inverse.noise_energy = static_cast<float>(9 * kErasedEnergy * noise * noise);
  for (int level = 0; level < kWaveletLevels; ++level) {
    for (Plane<float>& band : forward.bands)
      band = workspace.plane<float>(band_size(forward.picture.size));
    inverse.bands = forward.bands;
    add_step(stages, level, forward);
    add_step(stages, 2 * kWaveletLevels - 1 - level, inverse);
    forward.picture = inverse.picture = forward.bands[0];
  }
}

Plan::Plan(const Frame& frame, const Filters& filters)
    : frame_(frame),
      output_{.format = frame.format, .stamp = frame.stamp},
      denoiser_(filters.denoiser) {
  output_.format.stride = output_.format.plane_height = 0;
  output_.format.bands = 1;
  output_.layout = *lay_out(output_.format);
  if (filters.stabilize) shift_ = frame.shake.value_or(Point{});
  noise_.fill(filters.denoise);
  if (filters.denoise != Filters::kAuto) return;
  noise_ = estimate_noise(frame);
  for (double& noise : noise_)
    noise = noise < kLeastNoise ? 0 : std::min(noise, Filters::kMaxNoise);
}

bool Plan::idle() const { return shift_ == Point{} && noise_ == std::array<double, 3>{}; }

std::size_t Plan::workspace_bytes() const {
  Arena counter;
  std::ignore = stages(frame_.bytes.data(), frame_.bytes.data(), counter);
  return counter.used();
}

Stages Plan::stages(const std::uint8_t* pixels, std::uint8_t* out, Arena& workspace) const {
  const PixelFormat& format = *frame_.format.pixels;
  Stages stages;
  for (int c = 0; c < format.channel_count(); ++c) {
    const auto planes = [&]<class T>(T /*sample*/) {
      Plane<T> from = channel_plane<T>(frame_, c, pixels);
      from.shift = {shift_.x / (c == 0 ? 1 : 1 << format.chroma_shift_x),
                    shift_.y / (c == 0 ? 1 : 1 << format.chroma_shift_y)};
      return std::pair(from, channel_plane<T>(output_, c, out));
    };
    if (noise_[c] == 0) {
      const auto [from, to] = planes(std::int32_t{});
      add_step(stages, 0, Copy{from, to});
    } else if (denoiser_ == Denoiser::bilateral) {
      const auto [from, to] = planes(std::int16_t{});
      add_pyramid(stages, from, to, noise_[c], workspace);
    } else {
      const auto [from, to] = planes(float{});
      add_shrinkage(stages, from, to, std::ldexp(noise_[c], format.depth - 8), workspace);
    }
  }
  return stages;
}

}  // namespace mjpegd::filters
