#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/cpu/slice_coder.h"
#include "encoder/base/buffer.h"
#include "encoder/base/worker_pool.h"

namespace mjpegd::cpu {

/// What each worker has to itself.
struct WorkerMemory {
  WorkerMemory(const Kernels& kernels, std::size_t scratch_bytes)
      : coder(kernels), scratch(scratch_bytes) {}

  SliceCoder coder;
  Buffer scratch;
};

/// Threads that all take the items of the most important batch, so one frame uses every core.
/// Batches of one priority share the threads fairly.
class Workers final : public WorkerPool, NoCopy {
 public:
  using Clock = std::chrono::steady_clock;

  /// Where a batch joins the queue.
  struct Rank {
    Priority priority = Priority::recording;
    bool begun = false;  ///< More work on a frame that has begun goes before new frames.

    [[nodiscard]] Rank continued() const { return {priority, true}; }
  };

  /// A batch that takes longer goes to the back, so that one slow frame holds up no others.
  static constexpr std::chrono::milliseconds kLongestTurn{8};
  /// A priority that has had no worker for so long gets one item done. Its frames then still
  /// finish under any load, and free their memory. Such items run one at a time and this far
  /// apart, so that slow ones can't shut out the most important work.
  static constexpr std::chrono::milliseconds kLongestStarvation{50};

  /// With 0 threads, it counts as one worker, and that is whoever calls work_if_threadless().
  Workers(const Kernels& kernels, int threads, std::size_t scratch_bytes);
  ~Workers() override { drain(); }

  /// Begins `each` for 0 to `count` - 1, at least one, in that order. `then` runs on a worker after
  /// them all, once `each` has been destroyed. If an item throws std::bad_alloc, `then` is
  /// destroyed without being run.
  void run(int count, Rank rank, std::function<void(int, WorkerMemory&)> each,
           std::function<void()> then);
  void run(Rank rank, std::function<void()> task);

  void post(Priority priority, std::function<void()> task) override;
  void parallel_for(int count, const std::function<void(int)>& each) override;
  void work_if_threadless() override;

  /// Finishes all that was given, and what that gives in turn, and ends the threads.
  void drain();

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] bool threadless() const { return callers_memory_ != nullptr; }

 private:
  struct Batch;
  struct Queue {
    std::deque<std::shared_ptr<Batch>> batches;  ///< Those with items that nobody has claimed.
    int running = 0;                             ///< Items that workers are in.
    Clock::time_point waiting_since;

    [[nodiscard]] bool has_work() const { return !batches.empty(); }
  };

  std::shared_ptr<Batch> enqueue(int count, Rank rank, std::function<void(int, WorkerMemory&)> each,
                                 std::function<void()> then);
  /// Forgets the items of `batch` that no worker has claimed.
  void withdraw(const std::shared_ptr<Batch>& batch);

  // These need the lock.
  Queue& queue_of(Priority priority) { return queues_[static_cast<std::size_t>(priority)]; }
  [[nodiscard]] bool has_work() const;
  /// The queue that may go ahead of a more important one, if any.
  Queue* starved_queue(Clock::time_point now);
  void run_item(Queue& queue, Clock::time_point now, WorkerMemory& memory,
                std::unique_lock<std::mutex>& lock);

  void work(WorkerMemory& memory);

  const int count_;
  const std::unique_ptr<WorkerMemory> callers_memory_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::array<Queue, kPriorities> queues_;
  Clock::time_point next_starved_item_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace mjpegd::cpu
