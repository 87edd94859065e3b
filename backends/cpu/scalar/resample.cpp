// The reference for scaling and turning.

#include <algorithm>
#include <vector>

#include "backends/cpu/kernels.h"

namespace mjpegd::cpu {
namespace {

int source_sample(const Resampling& resampling, int x, int y) {
  const std::uint8_t* row = resampling.plane + y * resampling.stride;
  if (!resampling.deep) return row[x] << 6;
  const std::uint8_t* bytes = row + std::ptrdiff_t{2} * x;
  return (((bytes[0] | bytes[1] << 8) << resampling.spare_bits) & 0xFFFF) >> 2;
}

template <class Source>
int weighted_sum(const Taps& taps, int sample, Source source) {
  int sum = 0;
  for (int tap = 0; tap < taps.count; ++tap)
    sum += multiply_rounded(source(taps.first[sample] + tap), taps.weights_of(sample)[tap]);
  return sum;
}

}  // namespace

void scalar_resample(const Resampling& resampling, int top) {
  std::vector<int> row(resampling.samples);
  for (int y = top; y < std::min(top + Resampling::kStripRows, resampling.down.samples); ++y) {
    for (int x = 0; x < resampling.samples; ++x) {
      row[x] = weighted_sum(resampling.down, y,
                            [&](int from) { return source_sample(resampling, x, from); });
    }
    for (const Resampling::Channel& channel : resampling.channels) {
      for (int x = 0; x < channel.across.samples; ++x) {
        const int sum = weighted_sum(
            channel.across, x, [&](int from) { return row[channel.offset + from * channel.step]; });
        const std::size_t place =
            resampling.transposed ? x * channel.out_stride + y : y * channel.out_stride + x;
        channel.out[place] = static_cast<std::uint8_t>(std::min((sum + 32) >> 6, 255));
      }
    }
  }
}

}  // namespace mjpegd::cpu
