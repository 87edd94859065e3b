#include "encoder/filters/denoisers.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace mjpegd::filters {
namespace {

/// The deviation of each Laplacian level, for white noise of 1.
constexpr std::array kLevelNoise = {0.86, 0.21, 0.09, 0.045, 0.022};
/// A neighbour that differs by so many deviations has no weight.
constexpr double kSimilarWithin = 4.4;

constexpr int kWaveletLevels = 4;
/// A 3x3 neighbourhood of pure noise seldom has more than this many times its mean energy.
constexpr double kErasedEnergy = 1.5;

void add_bilateral(Stages& stages, const ChannelPair& channel, double noise, Arena& workspace) {
  constexpr int kLevels = kLevelNoise.size();
  auto [fine, out] = channel.planes<std::int16_t>();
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

void add_wavelet(Stages& stages, const ChannelPair& channel, double noise, Arena& workspace) {
  const auto [from, to] = channel.planes<float>();
  add_shrinkage(stages, from, to, std::ldexp(noise, channel.input.format.pixels->depth - 8),
                workspace);
}

constexpr std::array kDenoiserTable = {
    DenoiserInfo{Denoiser::bilateral, "bilateral", add_bilateral},
    DenoiserInfo{Denoiser::wavelet, "wavelet", add_wavelet},
    // These steps are all that it does to a frame by itself. The rest is the TemporalDenoiser's.
    DenoiserInfo{Denoiser::temporal, "temporal", add_bilateral},
};

}  // namespace

std::span<const DenoiserInfo> denoiser_table() { return kDenoiserTable; }

const DenoiserInfo& denoiser_info(Denoiser denoiser) {
  return *std::ranges::find(kDenoiserTable, denoiser, &DenoiserInfo::denoiser);
}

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

}  // namespace mjpegd::filters
