#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>

#include "encoder/base/memory_budget.h"
#include "encoder/jpeg/coded_regions.h"

namespace mjpegd::jpeg {

/// The size of a part of a scan.
struct CodedSize {
  std::size_t blocks = 0;
  std::size_t bytes = 0;

  CodedSize& operator+=(const CodedSize& other) {
    blocks += other.blocks;
    bytes += other.bytes;
    return *this;
  }
};

/// Keeps CodedRegions for a series of frames, while that pays. It changes the speed, and never the
/// bytes. Thread-safe.
///
/// Comparing and copying can cost a third of encoding. So it begins only when a few samples of a
/// frame are as in the one before, and it pauses, longer each time, when too little is reused.
class Reuse final : public Reclaimable {
 public:
  static constexpr int kLongestPause = 256;  ///< In frames.

  /// The budget, unless it is null, counts the memory and may take it back.
  static std::shared_ptr<Reuse> make(const std::shared_ptr<MemoryBudget>& budget);
  explicit Reuse(std::shared_ptr<MemoryBudget> budget) : budget_(std::move(budget)) {}

  /// Call this before an encoding pass. It gives null if everything must be coded afresh.
  std::shared_ptr<CodedRegions> begin(const Job& job);
  /// Call this after a pass that had regions, with how much of it was reused.
  void end(CodedSize reused, CodedSize all);

  /// How many blocks have been reused in all passes so far.
  [[nodiscard]] std::int64_t reused_blocks() const;

  [[nodiscard]] Kind kind() const override { return Kind::idle_buffers; }
  [[nodiscard]] Holding holding() const override;
  void free_oldest() override;

 private:
  using Samples = std::array<std::uint64_t, 64>;

  static Samples samples_of(const Frame& frame);
  [[nodiscard]] std::shared_ptr<CodedRegions> make_regions(const Job& job) const;
  void pause();

  const std::shared_ptr<MemoryBudget> budget_;
  mutable std::mutex mutex_;
  Samples samples_{};
  std::shared_ptr<CodedRegions> regions_;
  Clock::time_point used_;
  double cost_ = 0;  ///< The time that comparing takes, in passes.
  double gain_ = 0;  ///< The time that was saved of late, in passes. It may be negative.
  int next_pause_ = 0;
  int pause_left_ = 0;
  std::int64_t reused_blocks_ = 0;
};

}  // namespace mjpegd::jpeg
