#pragma once

#include <memory>

#include "encoder/buffer.h"
#include "encoder/result.h"

namespace mjpegd {

/// Memory for the time that a frame is worked on. It counts against a budget only while it is in
/// use, so little of it is kept idle. Thread-safe.
class Workspaces {
 public:
  /// `budget` is null for no limit.
  Workspaces(std::size_t idle_limit, std::shared_ptr<MemoryBudget> budget)
      : pool_(idle_limit), budget_(std::move(budget)) {}

  Result<std::shared_ptr<Buffer>> acquire(std::size_t bytes);

 private:
  BufferPool pool_;
  std::shared_ptr<MemoryBudget> budget_;
};

}  // namespace mjpegd
