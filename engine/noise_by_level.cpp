#include "engine/noise_by_level.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <numeric>
#include <vector>

namespace mjpegd {
namespace {

/// Rounding to whole levels alone gives nearly this.
constexpr float kLeastDeviation = 0.5;
/// What seems to be more noise than this is movement.
constexpr float kMostDeviation = 3;
/// With less than this, nearly all samples stay exactly as they were.
constexpr float kNoiseless = 0.1F;
constexpr int kRowsMeasured = 48;
constexpr int kFewestInBand = 200;
constexpr std::size_t kFramesRemembered = 90;

/// How many samples have changed by each amount. The last count is of all the greater ones too.
using ChangeCounts = std::array<int, 18>;

/// It leaves out the changes that are over three deviations, since those are of things that move.
float deviation_of(const ChangeCounts& counts) {
  float deviation = 0;
  int samples = 0;
  int squares = 0;
  for (int change = 0; change < std::ssize(counts) - 1; ++change) {
    if (change > 1 && static_cast<float>(change) > std::ceil(3 * deviation)) break;
    samples += counts[change];
    squares += counts[change] * change * change;
    deviation = std::sqrt(static_cast<float>(squares) / static_cast<float>(std::max(samples, 1)));
  }
  return deviation;
}

}  // namespace

void NoiseByLevel::measure(const Plane<std::uint8_t>& now, const Plane<std::uint8_t>& before,
                           const std::optional<Plane<std::uint8_t>>& earlier) {
  std::array<ChangeCounts, kBands> counts{};
  const int row_step = divide_up(now.size.height, kRowsMeasured);
  for (int y = row_step / 2; y < now.size.height; y += row_step) {
    const std::uint8_t* first = now.row(y);
    const std::uint8_t* second = before.row(y);
    const std::uint8_t* third = earlier ? earlier->row(y) : second;
    for (int x = 0; x < now.size.width; ++x) {
      const int change =
          std::min<int>(std::abs(first[x] - 2 * second[x] + third[x]), ChangeCounts().size() - 1);
      ++counts[(first[x] + second[x]) / (2 * kLevelsInBand)][change];
    }
  }
  ChangeCounts all{};
  for (const ChangeCounts& band : counts)
    std::ranges::transform(all, band, all.begin(), std::plus());
  // A change of a change has three times the variance.
  const float scale = earlier ? std::numbers::inv_sqrt3_v<float> : 1;
  const float overall = scale * deviation_of(all);
  has_noise_ = overall >= kNoiseless;

  for (int band = 0; band < kBands; ++band) {
    // A band may be all of one thing that moves, such as a white shirt.
    const bool enough = std::reduce(counts[band].begin(), counts[band].end()) >= kFewestInBand;
    const float measured =
        enough ? std::min(scale * deviation_of(counts[band]), 2 * overall) : overall;
    // Movement adds to what is measured, and noise does not come suddenly.
    std::deque<float>& recent = recent_[band];
    recent.push_back(measured);
    if (recent.size() > kFramesRemembered) recent.pop_front();
    std::vector<float> sorted(recent.begin(), recent.end());
    const auto usual = sorted.begin() + std::ssize(sorted) / 3;
    std::ranges::nth_element(sorted, usual);
    deviations_[band] =
        std::clamp(std::min(*usual, 1.25F * measured), kLeastDeviation, kMostDeviation);
  }
}

}  // namespace mjpegd
