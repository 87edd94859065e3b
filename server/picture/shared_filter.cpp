#include "server/picture/shared_filter.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

namespace mjpegd {

struct SharedFilter::Work {
  std::weak_ptr<const Frame> raw;
  Filters filters;
  std::atomic<bool> failed = false;  ///< Then it is tried afresh.
  std::mutex mutex;
  /// A null frame stands for the raw one, which this must not keep alive.
  std::optional<Result<std::shared_ptr<const Frame>>> result;
  std::vector<Backend::Filtered> waiting;

  void finish(const Result<std::shared_ptr<const Frame>>& filtered) {
    std::unique_lock lock(mutex);
    failed = !filtered;
    result = filtered && *filtered == raw.lock() ? std::shared_ptr<const Frame>() : filtered;
    const std::vector<Backend::Filtered> all = std::move(waiting);
    lock.unlock();
    for (const Backend::Filtered& done : all) done(filtered);
  }
};

void SharedFilter::filter(Backend& backend, const std::shared_ptr<const Frame>& frame,
                          const Filters& filters, Backend::Filtered done) {
  std::unique_lock lock(mutex_);
  std::erase_if(works_, [&](const auto& work) {
    return work->failed || (work->raw.lock() == frame && work->filters != filters);
  });
  auto found = std::ranges::find(works_, frame, [](const auto& work) { return work->raw.lock(); });
  if (found == works_.end()) {
    const auto work = std::make_shared<Work>();
    work->raw = frame;
    work->filters = filters;
    backend.filter(frame, filters, std::bind_front(&Work::finish, work));
    found = works_.insert(found, work);
  }
  const std::shared_ptr<Work> work = *found;
  lock = std::unique_lock(work->mutex);
  if (!work->result) return work->waiting.push_back(std::move(done));
  lock.unlock();
  done(*work->result && !**work->result ? frame : *work->result);
}

void SharedFilter::tidy() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(works_, [](const auto& work) { return work->raw.expired(); });
}

}  // namespace mjpegd
