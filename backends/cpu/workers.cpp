#include "backends/cpu/workers.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

namespace mjpegd::cpu {

struct Workers::Batch {
  int count = 0;
  std::function<void(int, WorkerMemory&)> each;
  std::function<void()> then;
  int claimed = 0;
  int done = 0;
  std::optional<std::chrono::steady_clock::time_point> turn_ends;
};

Workers::Workers(const Kernels& kernels, int threads, std::size_t scratch_bytes) : count_(threads) {
  try {
    for (int i = 0; i < threads; ++i)
      threads_.emplace_back([this, memory = std::make_unique<WorkerMemory>(
                                       kernels, scratch_bytes)] { work(*memory); });
  } catch (...) {
    drain();
    throw;
  }
}

void Workers::run(int count, Turn turn, std::function<void(int, WorkerMemory&)> each,
                  std::function<void()> then) {
  auto batch = std::make_shared<Batch>(Batch{count, std::move(each), std::move(then)});
  {
    const std::scoped_lock lock(mutex_);
    batches_.insert(turn == Turn::first ? batches_.begin() : batches_.end(), std::move(batch));
  }
  wake_.notify_one();
}

void Workers::drain() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void Workers::work(WorkerMemory& memory) {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || !batches_.empty(); });
    if (batches_.empty()) return;
    const std::shared_ptr<Batch> batch = batches_.front();
    const int item = batch->claimed++;
    const auto now = std::chrono::steady_clock::now();
    if (!batch->turn_ends) batch->turn_ends = now + kLongestTurn;
    if (batch->claimed == batch->count) {
      batches_.pop_front();
    } else if (now > batch->turn_ends) {
      batch->turn_ends.reset();
      std::rotate(batches_.begin(), batches_.begin() + 1, batches_.end());
    }
    // Each worker wakes the next, so a small frame wakes no more than it can use.
    if (!batches_.empty()) wake_.notify_one();
    lock.unlock();
    batch->each(item, memory);
    lock.lock();
    if (++batch->done < batch->count) continue;
    lock.unlock();
    batch->each = nullptr;
    std::exchange(batch->then, nullptr)();
    lock.lock();
  }
}

}  // namespace mjpegd::cpu
