#pragma once

#include <functional>

#include "encoder/base/priority.h"

namespace mjpegd {

/// The process's one pool of threads for work on pixels, as the code around a back end sees it.
/// Thread-safe.
class WorkerPool {
 public:
  virtual ~WorkerPool() = default;

  /// Runs `task` on a worker. It must not block. If it throws std::bad_alloc, it is abandoned.
  virtual void post(Priority priority, std::function<void()> task) = 0;

  /// Runs `each` for 0 to `count` - 1 on the calling thread, helped by workers that come free.
  /// They help at the priority of the task that calls this.
  virtual void parallel_for(int count, const std::function<void(int)>& each) = 0;

  /// Runs all posted tasks on the calling thread, if the pool has no threads, and else does
  /// nothing. Such a pool suits a single caller, who would otherwise only wait for a worker.
  virtual void work_if_threadless() {}
};

}  // namespace mjpegd
