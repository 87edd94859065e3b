#include "encoder/filters/plan.h"

#include <algorithm>

#include "encoder/filters/denoisers.h"

namespace mjpegd::filters {
namespace {

Noise noise_to_remove(const Frame& frame, double denoise) {
  if (denoise != Filters::kAuto) return {denoise, denoise, denoise};
  Noise found = estimate_noise(frame);
  for (double& noise : found) noise = noise < kLeastNoise ? 0 : std::min(noise, Filters::kMaxNoise);
  return found;
}

}  // namespace

Plan::Plan(const Frame& frame, const Filters& filters)
    : Plan(frame, filters, noise_to_remove(frame, filters.denoise)) {}

Plan::Plan(const Frame& frame, const Filters& filters, const Noise& noise)
    : frame_(frame),
      output_{.format = frame.format, .stamp = frame.stamp},
      denoiser_(filters.denoiser),
      shift_(filters.stabilize ? frame.shake.value_or(Point{}) : Point{}),
      noise_(noise) {
  output_.format.stride = output_.format.plane_height = 0;
  output_.format.bands = 1;
  output_.layout = *lay_out(output_.format);
}

bool Plan::changes_nothing() const { return shift_ == Point{} && noise_ == Noise{}; }

std::size_t Plan::workspace_bytes() const {
  Arena counter;
  std::ignore = stages(frame_.bytes.data(), frame_.bytes.data(), counter);
  return counter.used();
}

Stages Plan::stages(const std::uint8_t* pixels, std::uint8_t* out, Arena& workspace) const {
  const PixelFormat& format = *frame_.format.pixels;
  Stages stages;
  for (int c = 0; c < format.channel_count(); ++c) {
    const ChannelPair channel = {frame_, pixels, output_, out, c, channel_shift(format, c, shift_)};
    if (noise_[c] == 0) {
      const auto [from, to] = channel.planes<std::int32_t>();
      add_step(stages, 0, Copy{from, to});
    } else {
      denoiser_info(denoiser_).add_steps(stages, channel, noise_[c], workspace);
    }
  }
  return stages;
}

}  // namespace mjpegd::filters
