#include "server/picture/task_queue.h"

#include <system_error>
#include <utility>

namespace mjpegd {

void TaskQueue::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  if (tasks_.size() >= idle_ && threads_.size() < most_threads_) {
    try {
      threads_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) throw std::bad_alloc();
    }
  }
  tasks_.push_back(std::move(task));
  wake_.notify_one();
}

void TaskQueue::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const auto dropped = std::move(tasks_);
  std::vector<std::thread> threads = std::move(threads_);
  lock.unlock();
  wake_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void TaskQueue::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [this] { return stopped_ || !tasks_.empty(); });
    --idle_;
    if (stopped_) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace mjpegd
