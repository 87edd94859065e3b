#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace mjpegd {

/// Threads that run tasks in the order given. Its users bound how many they have waiting.
class TaskQueue {
 public:
  /// Threads are started only as they are needed.
  explicit TaskQueue(int most_threads) : most_threads_(most_threads) {}
  ~TaskQueue() { stop(); }
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;

  /// The task must not throw.
  void post(std::function<void()> task);

  /// Waits for the tasks that have begun. All others, now and later, are dropped.
  void stop();

 private:
  void work();

  const std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  std::size_t idle_ = 0;
  bool stopped_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace mjpegd
