#include "backends/cpu/workers.h"

#include <algorithm>
#include <atomic>
#include <latch>
#include <optional>
#include <utility>

#include "encoder/base/invariant.h"

namespace mjpegd::cpu {
namespace {

/// False if the heap ran out. That must cost one frame, and not the process.
template <class Function>
bool completes(const Function& function) {
  try {
    function();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

/// That of the item which this thread is in, so that its helpers rank no higher.
thread_local Priority running_priority = Priority::recording;

}  // namespace

struct Workers::Batch {
  int count = 0;
  std::function<void(int, WorkerMemory&)> each;
  std::function<void()> then;
  Priority priority = Priority::recording;
  int claimed = 0;
  int done = 0;
  bool failed = false;
  std::optional<Clock::time_point> turn_ends;
};

Workers::Workers(const Kernels& kernels, int threads, std::size_t scratch_bytes)
    : count_(std::max(threads, 1)),
      callers_memory_(threads == 0 ? std::make_unique<WorkerMemory>(kernels, scratch_bytes)
                                   : nullptr) {
  try {
    for (int i = 0; i < threads; ++i)
      threads_.emplace_back([this, memory = std::make_unique<WorkerMemory>(
                                       kernels, scratch_bytes)] { work(*memory); });
  } catch (...) {
    drain();
    throw;
  }
}

std::shared_ptr<Workers::Batch> Workers::enqueue(int count, Rank rank,
                                                 std::function<void(int, WorkerMemory&)> each,
                                                 std::function<void()> then) {
  invariant(count > 0, "a batch has at least one item");
  auto batch =
      std::make_shared<Batch>(Batch{count, std::move(each), std::move(then), rank.priority});
  {
    const std::scoped_lock lock(mutex_);
    Queue& queue = queue_of(rank.priority);
    if (!queue.has_work()) queue.waiting_since = Clock::now();
    queue.batches.insert(rank.begun ? queue.batches.begin() : queue.batches.end(), batch);
  }
  wake_.notify_one();
  return batch;
}

void Workers::withdraw(const std::shared_ptr<Batch>& batch) {
  const std::scoped_lock lock(mutex_);
  std::erase(queue_of(batch->priority).batches, batch);
}

void Workers::run(int count, Rank rank, std::function<void(int, WorkerMemory&)> each,
                  std::function<void()> then) {
  enqueue(count, rank, std::move(each), std::move(then));
}

void Workers::run(Rank rank, std::function<void()> task) {
  run(1, rank, [](int, WorkerMemory&) {}, std::move(task));
}

void Workers::post(Priority priority, std::function<void()> task) {
  run(Rank{priority}, std::move(task));
}

void Workers::parallel_for(int count, const std::function<void(int)>& each) {
  // A helper may start long after the caller has returned, so this is not on the caller's stack.
  struct Progress {
    explicit Progress(int count) : left(count) {}
    std::atomic<int> claimed = 0;
    std::atomic<bool> failed = false;
    std::latch left;
  };
  const auto progress = std::make_shared<Progress>(count);
  const auto help = [count, &each, progress] {
    for (int item = 0; (item = progress->claimed++) < count; progress->left.count_down()) {
      if (!completes([&] { each(item); })) progress->failed = true;
    }
  };
  std::shared_ptr<Batch> helpers;
  if (const int wanted = std::min(count, count_) - 1; wanted > 0) {
    helpers = enqueue(
        wanted, Rank{running_priority}.continued(), [help](int, WorkerMemory&) { help(); }, [] {});
  }
  help();
  // Helpers with nothing left to do would use up a starved priority's turns.
  if (helpers) withdraw(helpers);
  progress->left.wait();
  if (progress->failed) throw std::bad_alloc();
}

void Workers::work_if_threadless() {
  if (threadless()) work(*callers_memory_);
}

void Workers::drain() {
  work_if_threadless();
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

bool Workers::has_work() const { return std::ranges::any_of(queues_, &Queue::has_work); }

Workers::Queue* Workers::starved_queue(Clock::time_point now) {
  if (now < next_starved_item_) return nullptr;
  Queue* starved = nullptr;
  Clock::time_point since = now - kLongestStarvation;
  bool outranked = false;
  for (Queue& queue : queues_) {
    if (!queue.has_work()) continue;
    if (outranked && queue.running == 0 && queue.waiting_since < since) {
      starved = &queue;
      since = queue.waiting_since;
    }
    outranked = true;
  }
  return starved;
}

void Workers::run_item(Queue& queue, Clock::time_point now, WorkerMemory& memory,
                       std::unique_lock<std::mutex>& lock) {
  ++queue.running;
  auto& batches = queue.batches;
  const std::shared_ptr<Batch> batch = batches.front();
  const int item = batch->claimed++;
  if (!batch->turn_ends) batch->turn_ends = now + kLongestTurn;
  if (batch->claimed == batch->count) {
    batches.pop_front();
  } else if (now > batch->turn_ends) {
    batch->turn_ends.reset();
    std::rotate(batches.begin(), batches.begin() + 1, batches.end());
  }
  // Each worker wakes the next, so a small frame wakes no more than it can use.
  if (has_work()) wake_.notify_one();
  lock.unlock();
  running_priority = batch->priority;
  const bool completed = completes([&] { batch->each(item, memory); });
  lock.lock();
  batch->failed |= !completed;
  if (++batch->done == batch->count) {
    lock.unlock();
    batch->each = nullptr;
    if (!batch->failed) completes(batch->then);
    batch->then = nullptr;
    lock.lock();
  }
  --queue.running;
  queue.waiting_since = Clock::now();
}

void Workers::work(WorkerMemory& memory) {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || threadless() || has_work(); });
    if (!has_work()) return;
    const Clock::time_point now = Clock::now();
    if (Queue* starved = starved_queue(now)) {
      next_starved_item_ = Clock::time_point::max();
      run_item(*starved, now, memory, lock);
      next_starved_item_ = Clock::now() + kLongestStarvation;
    } else {
      run_item(*std::ranges::find_if(queues_, &Queue::has_work), now, memory, lock);
    }
  }
}

}  // namespace mjpegd::cpu
