#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/cpu/slice_coder.h"
#include "encoder/buffer.h"

namespace mjpegd::cpu {

/// What each worker has to itself.
struct WorkerMemory {
  WorkerMemory(const Kernels& kernels, std::size_t scratch_bytes)
      : coder(kernels), scratch(scratch_bytes) {}

  SliceCoder coder;
  Buffer scratch;
};

/// Threads that take the items of the first batch: one frame uses every core, and many streams
/// share them fairly.
class Workers {
 public:
  /// Work on a frame that has begun goes first.
  enum class Turn : std::uint8_t { first, last };

  /// A batch that takes longer goes to the back, so that one slow frame holds up no others.
  static constexpr std::chrono::milliseconds kLongestTurn{8};

  Workers(const Kernels& kernels, int threads, std::size_t scratch_bytes);
  ~Workers() { drain(); }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Begins `each` for 0 to `count` - 1, at least one, in that order. `then` runs on a worker after
  /// them all, once `each` has been destroyed. Neither may throw.
  void run(int count, Turn turn, std::function<void(int, WorkerMemory&)> each,
           std::function<void()> then);

  /// Finishes all that was given, and what that gives in turn, and ends the threads.
  void drain();

  [[nodiscard]] int count() const { return count_; }

 private:
  struct Batch;

  void work(WorkerMemory& memory);

  const int count_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Batch>> batches_;  ///< Those with items that nobody has claimed.
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace mjpegd::cpu
