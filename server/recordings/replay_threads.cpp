#include "server/recordings/replay_threads.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>

#include "server/log/errors.h"

namespace mjpegd {

struct ReplayThreads::Queue {
  /// It ends once it is stopped and has no job.
  void work() {
    while (true) {
      std::function<void()> job;
      {
        std::unique_lock lock(mutex);
        changed.wait(lock, [this] { return stopped || !jobs.empty(); });
        if (jobs.empty()) return;
        job.swap(jobs.front());
        jobs.pop_front();
      }
      job();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;
  std::size_t seats = 0;
  bool stopped = false;
};

ReplayThreads::Seat::~Seat() {
  const std::scoped_lock lock(queue_->mutex);
  --queue_->seats;
}

void ReplayThreads::Seat::post(std::function<void()> job) {
  const std::scoped_lock lock(queue_->mutex);
  if (queue_->stopped) return;
  queue_->jobs.push_back(std::move(job));
  queue_->changed.notify_one();
}

ReplayThreads::ReplayThreads() : queue_(std::make_shared<Queue>()) {}

ReplayThreads::~ReplayThreads() { stop(std::chrono::steady_clock::now()); }

Result<std::shared_ptr<ReplayThreads::Seat>> ReplayThreads::take_seat(bool for_admin) {
  const std::scoped_lock lock(queue_->mutex);
  if (queue_->stopped) return errors::unavailable("the server is stopping");
  if (queue_->seats >= (for_admin ? kMostSeats : kMostForViewers))
    return errors::unavailable("{} requests for recordings are under way: try again later",
                               queue_->seats);
  try {
    threads_.reserve(kThreads);
    if (threads_.size() <= std::min(queue_->seats, kThreads - 1))
      threads_.push_back(std::async(std::launch::async, &Queue::work, queue_));
  } catch (const std::system_error& error) {
    return errors::unavailable("there is no thread to read recordings: {}", error.what());
  }
  auto seat = std::make_shared<Seat>(queue_);
  ++queue_->seats;
  return seat;
}

bool ReplayThreads::stop(std::chrono::steady_clock::time_point deadline) {
  {
    const std::scoped_lock lock(queue_->mutex);
    queue_->stopped = true;
  }
  queue_->changed.notify_all();
  return std::ranges::all_of(threads_, [deadline](const std::future<void>& thread) {
    return thread.wait_until(deadline) == std::future_status::ready;
  });
}

}  // namespace mjpegd
