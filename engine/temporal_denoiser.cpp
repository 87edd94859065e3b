#include "engine/temporal_denoiser.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "encoder/filters/plan.h"
#include "engine/keys/input_format.h"
#include "engine/tile_runner.h"

namespace mjpegd {
namespace {

/// What is remembered of a channel.
struct ChannelState {
  Plane<std::int16_t> average;
  Plane<std::int16_t> differences;
  Plane<std::int16_t> weights;
};

using States = std::array<ChannelState, 3>;

States take_states(const Frame& frame, Arena& workspace) {
  using filters::kCellSide;
  States states;
  for (int c = 0; c < frame.format.pixels->channel_count(); ++c) {
    const Size size = channel_plane<std::int16_t>(frame, c, frame.bytes.data()).size;
    const Size cells = {divide_up(size.width, kCellSide), divide_up(size.height, kCellSide)};
    states[c] = {workspace.plane<std::int16_t>({kCellSide * cells.width, kCellSide * cells.height}),
                 workspace.plane<std::int16_t>(cells), workspace.plane<std::int16_t>(cells)};
  }
  return states;
}

/// The noise that is left to average is at least that of rounding, and within the steps' range.
int scaled_noise(double levels) {
  return static_cast<int>(std::ldexp(std::clamp(levels, 0.5, Filters::kMaxNoise), kShortBits - 8));
}

/// The three steps take turns on a few rows, while those are in the cache. A cell's weight depends
/// on the cells around it, so comparing stays a row of cells ahead of blending.
void average_channel(const filters::CompareCells& compare, const filters::WeighCells& weigh,
                     const filters::Blend& blend, TileKernel kernel, WorkerPool& workers) {
  constexpr int kCell = filters::kCellSide;
  constexpr int kTurnRows = 16;
  constexpr int kStripRows = 192;
  const int strips = divide_up(compare.extent().height, kStripRows);
  // Where two strips meet, each needs the other's cells as they were before either began.
  const TileRunner first(kernel);
  for (int seam = 0; seam <= strips * kStripRows; seam += kStripRows)
    first.run_rows(compare, seam - kCell, seam + kCell);
  workers.parallel_for(strips, [&](int strip) {
    const TileRunner runner(kernel);
    const int bottom = (strip + 1) * kStripRows;
    for (int y = strip * kStripRows; y < bottom; y += kTurnRows) {
      runner.run_rows(compare, y + kCell, std::min(y + kCell + kTurnRows, bottom - kCell));
      runner.run_rows(weigh, y / kCell, (y + kTurnRows) / kCell);
      runner.run_rows(blend, y, y + kTurnRows);
    }
  });
}

/// Averages the channels from which noise was `removed`. Unless it is known how much is `left`, the
/// average starts afresh.
void average_frame(const Frame& frame, const States& states, const filters::Noise& removed,
                   const std::optional<filters::Noise>& left, TileKernel kernel,
                   WorkerPool& workers) {
  const PixelFormat& pixels = *frame.format.pixels;
  for (int c = 0; c < pixels.channel_count(); ++c) {
    if (removed[c] == 0) continue;
    const auto& [average, differences, weights] = states[c];
    const auto picture = channel_plane<std::int16_t>(frame, c, frame.bytes.data());
    const int noise = left ? scaled_noise((*left)[c]) : 0;
    filters::WeighCells weigh = {.differences = differences, .weights = weights, .noise = noise};
    if (c > 0 && removed[0] > 0) {
      weigh.luma_weights = states[0].weights;
      weigh.luma_shift = {pixels.chroma_shift_x, pixels.chroma_shift_y};
    }
    average_channel({picture, average, differences}, weigh, {picture, average, weights, noise},
                    kernel, workers);
  }
}

}  // namespace

Result<std::shared_ptr<const Frame>> TemporalDenoiser::filter(
    const std::shared_ptr<const Frame>& frame, const Filters& filters) {
  if (std::exchange(format_, frame->format) != frame->format) {
    tracker_ = {};
    workspace_.reset();
  }
  NoiseTracker::Finding found = tracker_.track(*frame, workers_);
  if (filters.denoise != Filters::kAuto) found.noise.fill(filters.denoise);
  const std::array channels = {found.noise[0] > 0, found.noise[1] > 0, found.noise[2] > 0};
  if (std::exchange(filtered_channels_, channels) != channels || !found.still || !workspace_)
    average_ = {};

  filters::Plan plan(*frame, filters, found.noise);
  if (plan.changes_nothing()) return frame;
  // Planes are much faster to work on than packed samples.
  FrameFormat format =
      frame->format.pixels->high_bits ? frame->format : planar_format(frame->format);
  format.bands = 1;
  const Result<std::shared_ptr<Frame>> out = frames_.allocate(format, Priority::recording);
  TRY(out ? reserve(*frame) : out.error());
  (*out)->stamp = frame->stamp;
  plan.lay_out_as(**out);

  Arena workspace(workspace_->data());
  const States states = take_states(*frame, workspace);
  run_stages(plan.stages(frame->bytes.data(), (*out)->bytes.data(), workspace), kernel_, workers_);
  if (!found.still) return {*out};
  std::optional<filters::Noise> left;
  if (const auto reading = average_.meter.measure(**out, {}))
    left = average_.noise.add(reading->noise);
  average_frame(**out, states, found.noise, left, kernel_, workers_);
  return {*out};
}

Result<> TemporalDenoiser::reserve(const Frame& frame) {
  if (workspace_) return {};
  Arena counter;
  std::ignore = take_states(frame, counter);
  const Filters every_channel = {.denoise = 1, .denoiser = Denoiser::temporal};
  const std::size_t bytes = counter.used() + filters::Plan(frame, every_channel).workspace_bytes();
  auto buffer = std::make_unique<Buffer>(bytes, Buffer::Pages::huge, limits_.memory);
  TRY(buffer->charge(bytes, Priority::stream));
  workspace_ = std::move(buffer);
  return {};
}

}  // namespace mjpegd
