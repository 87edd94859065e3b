#include "encoder/filters/noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "encoder/steps/window.h"

namespace mjpegd::filters {
namespace {

constexpr int kPatchSide = 10;
constexpr int kMostPatchesAcross = 20;

/// The sum of magnitudes of the second difference in both directions, which edges along either
/// direction and all gradients leave at zero.
int roughness(const Plane<int>& plane, int left, int top) {
  std::array<std::array<int, kPatchSide - 2>, kPatchSide> bends{};
  for (int y = 0; y < kPatchSide; ++y) {
    std::array<int, kPatchSide> row{};
    for (int x = 0; x < kPatchSide; ++x) row[x] = sample_of(plane, plane.bytes(top + y), left + x);
    for (int x = 0; x < kPatchSide - 2; ++x) bends[y][x] = row[x] - 2 * row[x + 1] + row[x + 2];
  }
  int sum = 0;
  for (int y = 0; y < kPatchSide - 2; ++y) {
    for (int x = 0; x < kPatchSide - 2; ++x)
      sum += std::abs(bends[y][x] - 2 * bends[y + 1][x] + bends[y + 2][x]);
  }
  return sum;
}

}  // namespace

double estimate_noise(const Frame& frame, int channel) {
  const Plane<int> plane = channel_plane<int>(frame, channel, frame.bytes.data());
  const int across = std::min(plane.size.width / kPatchSide, kMostPatchesAcross);
  const int down = std::min(plane.size.height / kPatchSide, kMostPatchesAcross);
  std::vector<int> patches;
  for (int i = 0; i < across * down; ++i) {
    patches.push_back(
        roughness(plane, (plane.size.width - kPatchSide) * (2 * (i % across) + 1) / (2 * across),
                  (plane.size.height - kPatchSide) * (2 * (i / across) + 1) / (2 * down)));
  }
  if (patches.empty()) return 0;

  // The smoother patches hold only noise. For a deviation of 1, the mask's is 6, its mean magnitude
  // is sqrt(2 / pi) of that, and the patch a third of the way up has 0.91 of the mean.
  constexpr double kRoughnessOfOne = (kPatchSide - 2) * (kPatchSide - 2) * 6 * 0.7979 * 0.91;
  const auto third = patches.begin() + std::ssize(patches) / 3;
  std::ranges::nth_element(patches, third);
  return std::ldexp(*third / kRoughnessOfOne, 8 - plane.depth);
}

}  // namespace mjpegd::filters
