#pragma once

#include <atomic>
#include <cstddef>

namespace mjpegd {

/// A count of bytes that many buffers share. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  /// Fails, and takes nothing, if that would leave less than `reserve`.
  [[nodiscard]] bool take(std::size_t bytes, std::size_t reserve) {
    for (std::size_t used = used_; used + bytes + reserve <= limit_;) {
      if (used_.compare_exchange_weak(used, used + bytes)) return true;
    }
    return false;
  }
  void give_back(std::size_t bytes) { used_ -= bytes; }

  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] std::size_t limit() const { return limit_; }

  /// What newcomers leave, so that they can't starve running streams.
  [[nodiscard]] std::size_t reserve() const { return limit_ / 4; }

 private:
  const std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace mjpegd
