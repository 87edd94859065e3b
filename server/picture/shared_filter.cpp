#include "server/picture/shared_filter.h"

#include <optional>
#include <utility>
#include <vector>

namespace mjpegd {

struct SharedFilter::Work {
  FrameStamp stamp;
  Filters filters;
  std::mutex mutex;
  std::optional<Result<std::shared_ptr<const Frame>>> result;
  std::vector<Backend::Filtered> waiting;

  void finish(Result<std::shared_ptr<const Frame>> filtered) {
    std::unique_lock lock(mutex);
    result = std::move(filtered);
    const std::vector<Backend::Filtered> all = std::move(waiting);
    lock.unlock();
    for (const Backend::Filtered& done : all) done(*result);
  }
};

void SharedFilter::filter(Backend& backend, std::shared_ptr<const Frame> frame,
                          const Filters& filters, Backend::Filtered done) {
  std::unique_lock lock(mutex_);
  if (!newest_ || newest_->filters != filters || newest_->stamp.sequence != frame->stamp.sequence ||
      newest_->stamp.arrival != frame->stamp.arrival) {
    const auto work = std::make_shared<Work>();
    work->stamp = frame->stamp;
    work->filters = filters;
    backend.filter(std::move(frame), filters, std::bind_front(&Work::finish, work));
    newest_ = work;
  }
  const std::shared_ptr<Work> work = newest_;
  lock = std::unique_lock(work->mutex);
  if (!work->result) return work->waiting.push_back(std::move(done));
  lock.unlock();
  done(*work->result);
}

}  // namespace mjpegd
