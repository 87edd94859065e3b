#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "server/net/task.h"

namespace mjpegd {

/// Lets one coroutine sleep until something may have changed. A notice that comes while it is awake
/// is kept for its next wait.
class Wakeup {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNever = Clock::time_point::max();

  explicit Wakeup(const asio::any_io_executor& executor);

  /// Only the coroutine's own thread may call it.
  void notify();

  /// Notifies from any thread. It may outlive this, and does not throw.
  [[nodiscard]] std::function<void()> notifier() const;

  /// False if the deadline came first.
  Task<bool> wait(Clock::time_point deadline = kNever);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace mjpegd
