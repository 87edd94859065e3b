#include "engine/levels.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace mjpegd {
namespace {

/// Calls `each(x, sample)` along a row.
template <class Each>
void for_each_sample(const Frame& frame, int y, Each each) {
  const FrameLayout::Plane& plane = frame.layout.planes[0];
  const std::uint8_t* row = &frame.bytes[plane.offset + y * plane.stride];
  const std::ptrdiff_t width = frame.format.width;
  if (frame.format.pixels->depth == 8) {
    for (std::ptrdiff_t x = 0; x < width; ++x) each(x, row[x]);
  } else {
    for (std::ptrdiff_t x = 0; x < width; ++x) each(x, row[2 * x] | row[2 * x + 1] << 8);
  }
}

}  // namespace

Levels find_levels(const Frame& frame) {
  constexpr int kRowsLookedAt = 256;
  std::vector<int> at_most(UINT16_MAX + 1);
  for (int y = 0; y < frame.format.height; y += frame.format.height / kRowsLookedAt + 1)
    for_each_sample(frame, y, [&](std::ptrdiff_t /*x*/, int sample) { ++at_most[sample]; });
  at_most[0] = 0;
  std::partial_sum(at_most.begin(), at_most.end(), at_most.begin());

  const int total = at_most.back();
  const auto sample_of_rank = [&](int rank) {
    return static_cast<int>(std::ranges::lower_bound(at_most, rank) - at_most.begin());
  };
  const int white = std::max(sample_of_rank(total - total / 200), 1);
  return {std::min(sample_of_rank(total / 200 + 1), white - 1), white};
}

void apply_levels(const Frame& from, Frame& to, Levels levels) {
  const int span = levels.white - levels.black;
  const int gain = ((255 << 16) + span / 2) / span;
  for (int y = 0; y < from.format.height; ++y) {
    std::uint8_t* out = &to.bytes[y * to.layout.planes[0].stride];
    for_each_sample(from, y, [=](std::ptrdiff_t x, int sample) {
      const int stretched = (std::clamp(sample - levels.black, 0, span) * gain + (1 << 15)) >> 16;
      out[x] = static_cast<std::uint8_t>(std::min(stretched, 255));
    });
  }
}

}  // namespace mjpegd
