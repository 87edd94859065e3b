#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <vector>

#include "encoder/base/result.h"

namespace mjpegd {

/// The threads that read recordings, so that no network thread waits for a disk. They start when
/// they are first needed. Thread-safe.
class ReplayThreads : NoCopy {
  struct Queue;

 public:
  static constexpr std::size_t kThreads = 4;
  static constexpr std::size_t kMostSeats = 32;
  /// Viewers leave the last seats free, so that they can't shut the admin out.
  static constexpr std::size_t kMostForViewers = 24;

  /// One request's right to have work done. Its jobs must keep it alive, so that work which hangs
  /// on a disk still counts.
  class Seat : NoCopy {
   public:
    explicit Seat(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}
    ~Seat();

    /// The job must not throw. It is destroyed on the thread that runs it.
    void post(std::function<void()> job);

   private:
    const std::shared_ptr<Queue> queue_;
  };

  ReplayThreads();
  ~ReplayThreads();

  /// Fails while all seats are taken.
  Result<std::shared_ptr<Seat>> take_seat(bool for_admin);

  /// Gives false if a thread is still at work then.
  bool stop(std::chrono::steady_clock::time_point deadline);

 private:
  const std::shared_ptr<Queue> queue_;
  std::vector<std::future<void>> threads_;  ///< The queue's lock guards it.
};

}  // namespace mjpegd
