#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "encoder/buffer.h"
#include "encoder/result.h"

namespace mjpegd {

/// Memory for the time that a frame is worked on. It counts against a budget only while it is in
/// use; beside that, up to an eighth as much is kept idle. Thread-safe.
class Workspaces {
 public:
  struct Grant {
    /// Its holder must let go of it without waiting for anything, and before this class ends.
    std::shared_ptr<Buffer> workspace;
    std::shared_ptr<Buffer> output;  ///< May be kept.
  };

  /// `budget` is null for no limit.
  Workspaces(std::size_t idle_limit, std::shared_ptr<MemoryBudget> budget);

  /// If the budget has no room while other workspaces are out, the grant is empty, and `retry` runs
  /// as soon as one of them is back. It must not block or throw.
  Result<Grant> acquire(std::size_t workspace_bytes, std::size_t output_bytes,
                        std::function<void()> retry);

 private:
  /// Null if the system has no memory. The bytes have been taken from the budget.
  std::shared_ptr<Buffer> lend(std::size_t bytes);
  void take_back(std::shared_ptr<Buffer>& workspace);

  std::shared_ptr<MemoryBudget> budget_;
  BufferPool pool_;
  std::mutex mutex_;
  int out_ = 0;
  std::vector<std::function<void()>> retries_;
};

}  // namespace mjpegd
