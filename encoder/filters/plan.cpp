#include "encoder/filters/plan.h"

#include <algorithm>

#include "encoder/filters/denoisers.h"
#include "encoder/filters/noise.h"

namespace mjpegd::filters {
namespace {

/// An estimate below this is the grain of clean footage, or its rounding.
constexpr double kLeastNoise = 1.75;

}  // namespace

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
    const Point shift = {shift_.x / (c == 0 ? 1 : 1 << format.chroma_shift_x),
                         shift_.y / (c == 0 ? 1 : 1 << format.chroma_shift_y)};
    const ChannelPair channel = {frame_, pixels, output_, out, c, shift};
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
