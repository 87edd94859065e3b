#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "encoder/memory_budget.h"

namespace mjpegd {

/// Pages straight from the system. They cost memory only once they are written.
class Buffer {
 public:
  enum class Pages : std::uint8_t { small, huge };

  /// Throws std::bad_alloc.
  explicit Buffer(std::size_t capacity, Pages pages = Pages::small);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  [[nodiscard]] std::uint8_t* data() const { return data_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// Lets a GPU lock the pages in memory. `lock` runs on the first call only, and what it returns
  /// runs just before they are freed. If that fails, their addresses are never used again: the GPU
  /// would go on reading the old pages.
  using Unlock = std::function<bool()>;
  void pin(const std::function<Unlock()>& lock);

  /// Counts the first `bytes` against a budget, always the same, until the pages are freed. Fails
  /// as MemoryBudget::take does. Only for the thread that is filling the buffer.
  [[nodiscard]] bool charge(const std::shared_ptr<MemoryBudget>& budget, std::size_t bytes,
                            std::size_t reserve);

 private:
  std::size_t capacity_;
  std::uint8_t* data_;
  std::shared_ptr<MemoryBudget> budget_;
  std::size_t charged_ = 0;
  std::once_flag pinned_;
  Unlock unlock_;
};

/// Recycles buffers, the most recently used first, since it may still be in cache. Thread-safe.
/// Buffers may outlive the pool.
class BufferPool {
 public:
  /// At most `idle_limit` buffers, of `idle_bytes` in all, wait for reuse; others go back to the
  /// system.
  explicit BufferPool(std::size_t idle_limit, std::size_t idle_bytes = SIZE_MAX);

  /// A buffer of `capacity` bytes or more; null if the system has no memory for it.
  std::shared_ptr<Buffer> acquire(std::size_t capacity, Buffer::Pages pages = Buffer::Pages::small);

 private:
  struct Shelf;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace mjpegd
