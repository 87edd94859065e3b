#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "encoder/base/buffer.h"
#include "encoder/base/result.h"

namespace mjpegd {

/// The memory that filters and JPEG 2000 need while they work on a frame. When there is too little
/// for all frames at once, they take turns. Thread-safe.
class Workspaces {
 public:
  struct Grant {
    /// Other frames wait for this, so its holder must not block. It must not outlive the class.
    std::shared_ptr<Buffer> workspace;
    std::shared_ptr<Buffer> output;  ///< This one may be kept for any time.
  };
  using Granted = std::function<void(Result<Grant>)>;

  /// `budget` is null for no limit.
  Workspaces(std::size_t idle_limit, std::shared_ptr<MemoryBudget> budget);

  /// Requests are served by priority, and then in order. One that finds no room waits while other
  /// workspaces are in use, so `granted` runs either now or on the thread that returns one. It must
  /// not block.
  void request(std::size_t workspace_bytes, std::size_t output_bytes, Priority priority,
               Granted granted);

 private:
  class Lease;
  struct Request {
    std::size_t workspace_bytes = 0;
    std::size_t output_bytes = 0;
    Priority priority = Priority::recording;
    Granted granted;

    [[nodiscard]] std::size_t bytes() const { return workspace_bytes + output_bytes; }
  };

  void serve_waiting();
  bool serve_first();
  Result<Grant> allocate(const Request& request);  ///< Needs the lock.

  std::shared_ptr<MemoryBudget> budget_;
  BufferPool workspaces_;
  BufferPool outputs_;
  std::mutex mutex_;
  std::array<int, kPriorities> in_use_{};
  std::size_t largest_granted_ = 0;
  std::deque<Request> waiting_;
};

}  // namespace mjpegd
