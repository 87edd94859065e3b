#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "encoder/base/priority.h"
#include "encoder/base/result.h"

namespace mjpegd {

/// Holds memory that can be freed at any moment, from any thread.
class Reclaimable {
 public:
  using Clock = std::chrono::steady_clock;

  /// What freeing it costs. The cheaper kind is freed first.
  enum class Kind : std::uint8_t { idle_buffers, unread_packets };

  struct Holding {
    std::size_t bytes = 0;
    std::optional<Clock::time_point> oldest;  ///< Not set if there is nothing to free.
  };

  virtual ~Reclaimable() = default;

  [[nodiscard]] virtual Kind kind() const = 0;
  [[nodiscard]] virtual Holding holding() const = 0;
  virtual void free_oldest() = 0;
};

/// Counts and limits all bytes in frames, work memory and packets. Thread-safe.
///
/// The lower a claim's priority, the more of the limit it must leave free, so the less important
/// work fails first. Before a claim fails, memory is reclaimed for it, the oldest first.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  /// On a failure, nothing is taken.
  Result<> take(std::size_t bytes, Priority priority);
  void give_back(std::size_t bytes);

  /// Whether take() would succeed now.
  [[nodiscard]] bool has_room(std::size_t bytes, Priority priority) const;

  /// The most that may be in use after a claim of this priority.
  [[nodiscard]] std::size_t ceiling(Priority priority) const;

  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] std::size_t limit() const { return limit_; }

  /// The budget forgets `holder` when that is destroyed.
  void add(const std::shared_ptr<Reclaimable>& holder);

  /// Returns to the system the buffers that were last used before that time.
  void free_idle(Reclaimable::Clock::time_point before = Reclaimable::Clock::time_point::max());

 private:
  bool take_free_bytes(std::size_t bytes, Priority priority);
  // These need the lock.
  [[nodiscard]] bool has_room_after_reclaiming(std::size_t bytes, Priority priority) const;
  bool reclaim_oldest();

  const std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<Reclaimable>> holders_;
};

/// Bytes that count against a budget for as long as this lives, for memory that others allocate.
class MemoryClaim {
 public:
  MemoryClaim() = default;
  /// `budget` is null for no limit.
  static Result<MemoryClaim> take(const std::shared_ptr<MemoryBudget>& budget, std::size_t bytes,
                                  Priority priority);

 private:
  struct GiveBack {
    std::shared_ptr<MemoryBudget> budget;
    std::size_t bytes;

    void operator()(MemoryBudget* /*same*/) const { budget->give_back(bytes); }
  };

  std::unique_ptr<MemoryBudget, GiveBack> held_;
};

}  // namespace mjpegd
