#include "engine/noise_tracker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/registry.h"

namespace mjpegd {
namespace {

/// The search costs half an encoding, so it runs only for so many frames after a doubt.
constexpr int kSearchesAfterDoubt = 30;
/// Pixels a frame.
constexpr double kLeastMovement = 0.6;
/// Filtering goes on down to this share of the noise that begins it, so that it does not flicker.
constexpr double kHysteresis = 0.8;

}  // namespace

filters::Noise SteadyNoise::add(const filters::Noise& reading) {
  auto& [oldest, last, newest] = recent_;
  oldest = std::exchange(last, std::exchange(newest, reading));
  filters::Noise middle{};
  for (std::size_t c = 0; c < middle.size(); ++c)
    middle[c] = std::clamp(newest[c], std::min(oldest[c], last[c]), std::max(oldest[c], last[c]));
  return middle;
}

NoiseTracker::Finding NoiseTracker::track(const Frame& frame, WorkerPool& workers) {
  using enum filters::TemporalNoiseMeter::Camera;
  const auto reading = meter_.measure(frame, frame.shake.value_or(Point{}));
  const bool doubted = !reading || reading->camera == doubtful;
  // A search needs two frames, so the first after a new doubt has no answer, and the last holds.
  const bool unanswered = doubted && !finder_;
  searches_left_ = doubted ? kSearchesAfterDoubt : std::max(searches_left_ - 1, 0);
  if (searches_left_ == 0) finder_.reset();
  const bool moved = searches_left_ > 0 && finds_movement(frame, workers);
  if (!unanswered) still_ = reading && reading->camera != moving && !moved;

  Finding finding = {.still = still_};
  if (finding.still) while_still_ = steady_.add(reading->noise);
  if (finding.still) finding.noise = *while_still_;
  if (reading && !finding.still) finding.noise = filters::estimate_noise(frame);
  for (std::size_t c = 0; c < finding.noise.size(); ++c) {
    double& noise = finding.noise[c];
    // A frame by itself may pass its texture off as noise, which the other measurements would not.
    if (reading && !finding.still)
      noise = std::min({noise, reading->noise[c], while_still_.value_or(reading->noise)[c]});
    if (noise < filters::kLeastNoise * (last_found_[c] > 0 ? kHysteresis : 1)) noise = 0;
    noise = std::min(noise, Filters::kMaxNoise);
  }
  last_found_ = finding.noise;
  return finding;
}

bool NoiseTracker::finds_movement(const Frame& frame, WorkerPool& workers) {
  if (!finder_) finder_.emplace(Size{frame.format.width, frame.format.height}, fft_kernel());
  const auto [right, down] = finder_->next(frame, workers);
  const Point shake = frame.shake.value_or(Point{});
  const Point before = std::exchange(last_shake_, shake);
  return (right && std::abs(*right - (shake.x - before.x)) > kLeastMovement) ||
         (down && std::abs(*down - (shake.y - before.y)) > kLeastMovement);
}

}  // namespace mjpegd
