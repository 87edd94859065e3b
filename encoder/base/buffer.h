#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "encoder/base/memory_budget.h"

namespace mjpegd {

/// Pages straight from the system. They cost memory only once they are written.
class Buffer : NoCopy {
 public:
  enum class Pages : std::uint8_t { small, huge };

  /// Throws std::bad_alloc. `budget` is null for no limit.
  explicit Buffer(std::size_t capacity, Pages pages = Pages::small,
                  std::shared_ptr<MemoryBudget> budget = {});
  ~Buffer();

  [[nodiscard]] std::uint8_t* data() const { return data_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// Lets a GPU lock the pages in memory. `lock` runs on the first call only, and what it returns
  /// runs just before they are freed. If that fails, their addresses are never used again: the GPU
  /// would go on reading the old pages.
  using Unlock = std::function<bool()>;
  void pin(const std::function<Unlock()>& lock);

  /// Counts the first `bytes` against the budget until the pages are freed. Only the thread that
  /// fills the buffer may call it. After a failure the buffer is not reused, since it may have been
  /// written further than it is counted.
  Result<> charge(std::size_t bytes, Priority priority);
  [[nodiscard]] std::size_t charged() const { return charged_; }

 private:
  friend class BufferPool;

  bool huge_;
  std::size_t capacity_;
  std::uint8_t* data_;
  std::shared_ptr<MemoryBudget> budget_;
  std::size_t charged_ = 0;
  bool reusable_ = true;
  std::once_flag pinned_;
  Unlock unlock_;
};

/// Recycles buffers, the most recently used first, since it may still be in cache. Thread-safe.
/// Buffers may outlive the pool.
class BufferPool {
 public:
  /// At most `idle_limit` buffers wait for reuse. They still count against `budget`, which frees
  /// them when it needs the room.
  explicit BufferPool(std::size_t idle_limit, std::shared_ptr<MemoryBudget> budget = {});

  /// A buffer of `capacity` bytes or more, of which the first `bytes` are charged.
  Result<std::shared_ptr<Buffer>> acquire(std::size_t capacity, std::size_t bytes = 0,
                                          Priority priority = Priority::recording,
                                          Buffer::Pages pages = Buffer::Pages::small);

 private:
  class IdleList;

  std::shared_ptr<MemoryBudget> budget_;
  std::shared_ptr<IdleList> idle_;
};

}  // namespace mjpegd
