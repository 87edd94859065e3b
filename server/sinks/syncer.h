#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "encoder/base/result.h"

namespace mjpegd {

/// Runs an output's syncs in order on a thread of its own, because a sync can take seconds in which
/// frames keep coming. One thread gives it jobs.
class Syncer : NoCopy {
 public:
  using Clock = std::chrono::steady_clock;
  using Job = std::function<Result<>()>;

  /// No frame stays unsynced for longer, if the disk keeps up.
  static constexpr std::chrono::seconds kInterval{5};

  /// `report` gets the outcome of each job, on the syncer's thread.
  explicit Syncer(std::function<void(const Result<>&)> report) : report_(std::move(report)) {}
  ~Syncer() { drain(); }

  /// It waits while the most jobs are waiting.
  void add(Job job);

  /// Whether a regular sync should be added now. It is asked every Sink::kTendEvery.
  [[nodiscard]] bool due(Clock::time_point now) const;

  /// Waits until all jobs are done, and ends the thread.
  void drain();

  /// When the running job began, or the end of time. Any thread may ask.
  [[nodiscard]] Clock::time_point busy_since() const { return busy_since_; }

 private:
  /// Each holds a descriptor.
  static constexpr std::size_t kMostJobs = 64;

  void run();

  const std::function<void(const Result<>&)> report_;
  std::atomic<Clock::time_point> busy_since_ = Clock::time_point::max();
  Clock::time_point last_added_ = Clock::now();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  bool draining_ = false;
  std::thread thread_;  ///< The first job starts it, so a push never has one.
};

}  // namespace mjpegd
