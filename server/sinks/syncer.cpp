#include "server/sinks/syncer.h"

#include "server/sinks/sink.h"

namespace mjpegd {

void Syncer::add(Job job) {
  if (!thread_.joinable()) thread_ = std::thread(&Syncer::run, this);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return jobs_.size() < kMostJobs; });
  jobs_.push_back(std::move(job));
  last_added_ = Clock::now();
  changed_.notify_all();
}

bool Syncer::due(Clock::time_point now) const {
  const std::scoped_lock lock(mutex_);
  return jobs_.empty() && now + Sink::kTendEvery >= last_added_ + kInterval;
}

void Syncer::drain() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    draining_ = true;
    changed_.notify_all();
  }
  thread_.join();
  draining_ = false;
}

void Syncer::run() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return draining_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    changed_.notify_all();
    lock.unlock();

    busy_since_ = Clock::now();
    try {
      report_(job());
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only a message is lost.
    }
    busy_since_ = Clock::time_point::max();
  }
}

}  // namespace mjpegd
