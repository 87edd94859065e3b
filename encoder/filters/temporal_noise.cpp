#include "encoder/filters/temporal_noise.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "encoder/filters/shift_fit.h"
#include "encoder/steps/window.h"

namespace mjpegd::filters {
namespace {

using Camera = TemporalNoiseMeter::Camera;
using Samples = TemporalNoiseMeter::Patch;
constexpr int kSide = TemporalNoiseMeter::kSide;
constexpr int kSamples = kSide * kSide;
constexpr int kLevel = 1 << (kShortBits - 8);

void read_patches(const Plane<std::int16_t>& plane, Point shift, std::vector<Samples>& patches) {
  const auto [width, height] = plane.size;
  const int across = std::min(width / kSide, 12);
  const int down = std::min(height / kSide, 8);
  patches.resize(static_cast<std::size_t>(across) * down);
  const auto place = [](int index, int count, int length, int moved) {
    return std::clamp((length - kSide) * (2 * index + 1) / (2 * count) + moved, 0, length - kSide);
  };
  for (int i = 0; i < across * down; ++i) {
    const int left = place(i % across, across, width, shift.x);
    const int top = place(i / across, down, height, shift.y);
    for (int y = 0; y < kSide; ++y) {
      const std::uint8_t* row = plane.bytes(top + y);
      std::int16_t* out = &patches[i][static_cast<std::size_t>(y) * kSide];
      if (plane.step == 1) {
        std::transform(row + left, row + left + kSide, out, [](int byte) { return byte * kLevel; });
      } else {
        for (int x = 0; x < kSide; ++x) out[x] = sample_of(plane, row, left + x);
      }
    }
  }
}

/// The mean magnitude of the differences, in levels. Their mean is taken off first, since that is a
/// change of light.
double spread(const std::int16_t* a, const std::int16_t* b, int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += static_cast<std::int16_t>(a[i] - b[i]);
  const auto mean = static_cast<std::int16_t>(sum / count);
  int total = 0;
  for (int i = 0; i < count; ++i) {
    const auto rest = static_cast<std::int16_t>(a[i] - b[i] - mean);
    total += std::max(rest, static_cast<std::int16_t>(-rest));
  }
  return 1.0 * total / (count * kLevel);
}

/// Black bars and a blown-out sky have no noise, whatever the camera has.
bool is_clipped(const Samples& patch) {
  return (patch[0] <= 17 * kLevel || patch[0] >= 234 * kLevel) &&
         std::ranges::count(patch, patch[0]) == kSamples;
}

double shifted_share(const Samples& now, const Samples& before) {
  ShiftFit fit;
  for (int y = 1; y < kSide - 1; ++y) {
    for (int i = y * kSide + 1; i < (y + 1) * kSide - 1; ++i)
      fit.add(&now[i], &before[i], kSide, kSide);
  }
  return fit.explained();
}

/// How much a patch differs from itself, at other times and at a small offset.
struct Distances {
  const Samples* now = nullptr;
  const Samples* before = nullptr;
  double one_frame = 0;
  double two_frames = 0;
  double two_samples = 0;  ///< Diagonally in the same frame, which measures texture.
};

template <class Figure>
double quantile(std::span<const Distances> patches, int divisor, Figure figure) {
  std::vector<double> figures(patches.size());
  std::ranges::transform(patches, figures.begin(), std::identity(), figure);
  const auto chosen = figures.begin() + std::ssize(figures) / divisor;
  std::ranges::nth_element(figures, chosen);
  return *chosen;
}

/// The stillest quarter of the patches holds only noise, and the difference of two frames has
/// 1 / 0.93 of its deviation there. Slow movement doubles in two frames, and so can be taken out.
double noise_in(std::span<const Distances> patches) {
  const double one = quantile(patches, 4, &Distances::one_frame);
  const double two = std::max(quantile(patches, 4, &Distances::two_frames), one);
  return 0.93 * std::sqrt(std::max((4 * one * one - two * two) / 3, 0.0));
}

/// The movement of a camera shows in nearly all textured patches, and that of a walker in some.
Camera judge(std::vector<Distances> patches) {
  constexpr double kRounding = 0.5;
  constexpr double kMoreThanAnyNoise = 22;
  std::ranges::sort(patches, std::greater(),
                    [](const Distances& patch) { return std::pair(patch.two_samples, patch.now); });
  const auto textured = std::span(patches).first(divide_up<std::size_t>(patches.size(), 4));
  const double least = std::max(quantile(patches, 4, &Distances::one_frame), kRounding);
  // Noise can't make frames differ by more than a frame's own samples do.
  const bool cut = least > 1.5 * std::max(quantile(patches, 4, &Distances::two_samples), kRounding);
  const double shifted = quantile(
      textured, 4, [](const Distances& patch) { return shifted_share(*patch.now, *patch.before); });
  if (cut || least > kMoreThanAnyNoise || shifted > 0.1) return Camera::moving;

  // Faster movement leaves none of the texture where it was. But so does noise on a plain wall.
  const double steadiness = quantile(textured, 2, [&](const Distances& patch) {
    return patch.two_samples / std::max(patch.one_frame, kRounding);
  });
  const double excess = quantile(textured, 4, &Distances::one_frame) / least;
  if (steadiness > 2) return Camera::still;
  return excess > (steadiness < 1.3 ? 1.3 : 2) ? Camera::moving : Camera::doubtful;
}

}  // namespace

std::optional<TemporalNoiseMeter::Reading> TemporalNoiseMeter::measure(const Frame& frame,
                                                                       Point shift) {
  constexpr int kAslant = 2 * kSide + 2;
  const PixelFormat& pixels = *frame.format.pixels;
  frames_ = std::min(frames_ + 1, 3);
  Reading reading;
  for (int c = 0; c < pixels.channel_count(); ++c) {
    History& history = channels_[c];
    std::ranges::rotate(history, history.end() - 1);
    read_patches(channel_plane<std::int16_t>(frame, c, frame.bytes.data()),
                 channel_shift(pixels, c, shift), history[0]);
    if (frames_ == 1) continue;

    const bool judged = judges_ && c == 0;
    std::vector<Distances> patches;
    for (std::size_t i = 0; i < history[0].size(); ++i) {
      const Samples& now = history[0][i];
      // Where luma is clipped, chroma is a plain grey. A small picture has fewer patches of that.
      const bool aligned = channels_[0][0].size() == history[0].size();
      if (is_clipped(aligned ? channels_[0][0][i] : now)) continue;
      patches.push_back({&now, &history[1][i], spread(now.data(), history[1][i].data(), kSamples),
                         spread(now.data(), history[frames_ - 1][i].data(), kSamples),
                         judged ? spread(now.data(), &now[kAslant], kSamples - kAslant) : 0});
    }
    if (5 * patches.size() <= history[0].size()) continue;
    reading.noise[c] = noise_in(patches);
    if (judged) reading.camera = judge(std::move(patches));
  }
  return frames_ == 1 ? std::nullopt : std::optional(reading);
}

}  // namespace mjpegd::filters
