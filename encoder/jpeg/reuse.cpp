#include "encoder/jpeg/reuse.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

namespace mjpegd::jpeg {
namespace {

constexpr int kShortestPause = 16;

// Losses, gains and costs are times, where 1 is the time to encode a whole frame.
constexpr double kMostLoss = 1;
constexpr double kMostGainKept = 3;

/// The cost is 0.4 where a sample is a byte, and 0.6 for RGB, which has twice the bytes of its
/// 4:2:0.
double cost_of_comparing(const Job& job) {
  const FrameLayout& layout = job.frame().layout;
  double bytes = 0;
  for (int p = 0; p < layout.plane_count; ++p)
    bytes += static_cast<double>(layout.planes[p].row_bytes) * layout.planes[p].rows;
  const double samples = 64.0 * job.source().mcus() * job.source().mcu_blocks();
  return std::clamp(0.2 + 0.2 * bytes / samples, 0.4, 0.7);
}

/// A block takes as long to load and to transform as five bytes take to code.
double work_of(CodedSize size) { return static_cast<double>(5 * size.blocks + size.bytes); }

}  // namespace

std::shared_ptr<Reuse> Reuse::make(const std::shared_ptr<MemoryBudget>& budget) {
  auto reuse = std::make_shared<Reuse>(budget);
  if (budget) budget->add(reuse);
  return reuse;
}

std::shared_ptr<CodedRegions> Reuse::begin(const Job& job) {
  const Samples samples = samples_of(job.frame());
  {
    const std::scoped_lock lock(mutex_);
    if (job.encoded_before()) return regions_ && regions_->suits(job) ? regions_ : nullptr;
    const int same = std::transform_reduce(samples.begin(), samples.end(), samples_.begin(), 0,
                                           std::plus(), std::equal_to());
    samples_ = samples;
    used_ = Clock::now();
    cost_ = cost_of_comparing(job);
    if (regions_ && regions_->suits(job)) return regions_;
    if (regions_) pause();
    pause_left_ = std::max(pause_left_ - 1, 0);
    // The share of samples that are the same is a guess at the share of time that could be saved.
    if (pause_left_ > 0 || same < cost_ * std::tuple_size_v<Samples>) return nullptr;
  }
  // The budget takes its own lock before ours.
  std::shared_ptr<CodedRegions> made = make_regions(job);
  const std::scoped_lock lock(mutex_);
  if (!regions_) regions_ = std::move(made);
  return regions_ && regions_->suits(job) ? regions_ : nullptr;
}

void Reuse::end(CodedSize reused, CodedSize all) {
  const std::scoped_lock lock(mutex_);
  reused_blocks_ += static_cast<std::int64_t>(reused.blocks);
  gain_ = std::min(gain_ + work_of(reused) / work_of(all) - cost_, kMostGainKept);
  if (gain_ == kMostGainKept) next_pause_ = 0;
  if (regions_ && gain_ < -kMostLoss) pause();
}

std::int64_t Reuse::reused_blocks() const {
  const std::scoped_lock lock(mutex_);
  return reused_blocks_;
}

Reclaimable::Holding Reuse::holding() const {
  const std::scoped_lock lock(mutex_);
  if (!regions_) return {};
  return {regions_.use_count() == 1 ? regions_->bytes() : 0, used_};
}

void Reuse::free_oldest() {
  const std::scoped_lock lock(mutex_);
  regions_.reset();
}

/// A hash of up to 32 bytes at each of some places, which are spread evenly over the first plane.
Reuse::Samples Reuse::samples_of(const Frame& frame) {
  const FrameLayout::Plane& plane = frame.layout.planes[0];
  const std::size_t bytes = std::min<std::size_t>(plane.row_bytes, 32);
  Samples samples{};
  const std::size_t count = samples.size();
  for (std::size_t i = 0; i < count; ++i) {
    constexpr std::size_t kGoldenStep = 39;
    const std::size_t x = (plane.row_bytes - bytes) * (i * kGoldenStep % count) / count;
    const std::size_t y = plane.rows * i / count;
    const std::uint8_t* from = &frame.bytes[plane.offset + y * plane.stride + x];
    std::uint64_t hash = 1;
    for (std::size_t at = 0; at + sizeof hash <= bytes; at += sizeof hash) {
      std::uint64_t word = 0;
      std::memcpy(&word, from + at, sizeof word);
      hash = 3 * hash + word;
    }
    samples[i] = hash;
  }
  return samples;
}

/// It allocates only while half of the budget is free, so that no viewer is disconnected for it.
std::shared_ptr<CodedRegions> Reuse::make_regions(const Job& job) const try {
  const std::size_t bytes = CodedRegions::bytes_for(job);
  if (budget_ && budget_->used() + bytes > budget_->limit() / 2) return nullptr;
  auto buffer = std::make_unique<Buffer>(bytes, Buffer::Pages::huge, budget_);
  if (!buffer->charge(bytes, Priority::viewer)) return nullptr;
  return std::make_shared<CodedRegions>(job, std::move(buffer));
} catch (const std::bad_alloc&) {
  return nullptr;
}

void Reuse::pause() {
  regions_.reset();
  gain_ = 0;
  pause_left_ = next_pause_ = std::clamp(4 * next_pause_, kShortestPause, kLongestPause);
}

}  // namespace mjpegd::jpeg
