#include "encoder/filters/noise.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "encoder/steps/window.h"

namespace mjpegd::filters {
namespace {

constexpr int kPatchSide = 10;
constexpr int kBends = (kPatchSide - 2) * (kPatchSide - 2);
constexpr int kMostPatchesAcross = 20;

using Patch = std::array<std::array<int, kPatchSide>, kPatchSide>;

Patch patch_of(const Plane<int>& plane, Point index, Size counts) {
  const int left = (plane.size.width - kPatchSide) * (2 * index.x + 1) / (2 * counts.width);
  const int top = (plane.size.height - kPatchSide) * (2 * index.y + 1) / (2 * counts.height);
  Patch patch{};
  for (int y = 0; y < kPatchSide; ++y) {
    for (int x = 0; x < kPatchSide; ++x)
      patch[y][x] = sample_of(plane, plane.bytes(top + y), left + x);
  }
  return patch;
}

/// The sum of magnitudes of the second difference in both directions, which gradients and edges
/// along either direction leave at zero. Noise leaves few of them at zero, so a patch with many
/// zeros is a drawing, and gives 0.
int roughness(Patch patch) {
  for (auto& row : patch) {
    for (int x = 0; x < kPatchSide - 2; ++x) row[x] += row[x + 2] - 2 * row[x + 1];
  }
  int sum = 0;
  int zeros = 0;
  for (int y = 0; y < kPatchSide - 2; ++y) {
    for (int x = 0; x < kPatchSide - 2; ++x) {
      const int bend = std::abs(patch[y][x] - 2 * patch[y + 1][x] + patch[y + 2][x]);
      sum += bend;
      zeros += bend == 0 ? 1 : 0;
    }
  }
  return 4 * zeros > kBends ? 0 : sum;
}

/// Black bars and a blown-out sky have no noise, whatever the camera has.
bool is_clipped(const Patch& patch, int depth) {
  const int level = patch[0][0] >> (depth - 8);
  return (level <= 17 || level >= 234) && std::ranges::all_of(patch, [&](const auto& row) {
           return std::ranges::count(row, patch[0][0]) == kPatchSide;
         });
}

}  // namespace

Noise estimate_noise(const Frame& frame) {
  const PixelFormat& pixels = *frame.format.pixels;
  const auto plane = [&](int channel) {
    return channel_plane<int>(frame, channel, frame.bytes.data());
  };
  const Size least = plane(pixels.channel_count() - 1).size;
  const Size counts = {std::min(least.width / kPatchSide, kMostPatchesAcross),
                       std::min(least.height / kPatchSide, kMostPatchesAcross)};
  std::array<std::vector<int>, 3> patches;
  for (int i = 0; i < counts.width * counts.height; ++i) {
    for (int c = 0; c < pixels.channel_count(); ++c) {
      const Patch patch = patch_of(plane(c), {i % counts.width, i / counts.width}, counts);
      if (c == 0 && is_clipped(patch, pixels.depth)) break;
      patches[c].push_back(roughness(patch));
    }
  }

  // The smoother patches hold only noise. For a deviation of 1, the mask's is 6, its mean magnitude
  // is sqrt(2 / pi) of that, and the patch a sixth of the way up has 0.84 of the mean.
  constexpr double kRoughnessOfOne = kBends * 6 * 0.7979 * 0.84;
  Noise noise{};
  for (int c = 0; c < 3; ++c) {
    if (5 * std::ssize(patches[c]) <= std::ptrdiff_t{counts.width} * counts.height) continue;
    const auto sixth = patches[c].begin() + std::ssize(patches[c]) / 6;
    std::ranges::nth_element(patches[c], sixth);
    noise[c] = std::ldexp(*sixth / kRoughnessOfOne, 8 - pixels.depth);
  }
  return noise;
}

}  // namespace mjpegd::filters
