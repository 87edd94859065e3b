#include "encoder/base/workspaces.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "encoder/base/frame.h"

namespace mjpegd {

/// A workspace that is in use. Destroying it lets the next request be served.
class Workspaces::Lease : NoCopy {
 public:
  Lease(Workspaces& home, Priority priority, std::shared_ptr<Buffer> buffer)
      : home_(home),
        count_(home.in_use_[static_cast<std::size_t>(priority)]),
        buffer_(std::move(buffer)) {
    ++count_;
  }
  ~Lease() {
    buffer_.reset();
    std::unique_lock lock(home_.mutex_);
    --count_;
    lock.unlock();
    home_.serve_waiting();
  }

 private:
  Workspaces& home_;
  int& count_;
  std::shared_ptr<Buffer> buffer_;
};

Workspaces::Workspaces(std::size_t idle_limit, std::shared_ptr<MemoryBudget> budget)
    : budget_(std::move(budget)), workspaces_(idle_limit, budget_), outputs_(idle_limit, budget_) {}

void Workspaces::request(std::size_t workspace_bytes, std::size_t output_bytes, Priority priority,
                         Granted granted) {
  Request request = {workspace_bytes, output_bytes, priority, std::move(granted)};
  if (budget_ && request.bytes() > budget_->ceiling(kNewcomerPriority)) {
    return request.granted(
        Error{Error::Code::out_of_memory,
              "no memory for the " + std::to_string(request.bytes()) +
                  " bytes that work on a frame takes: send smaller frames, or raise --max-memory"});
  }
  std::unique_lock lock(mutex_);
  waiting_.insert(std::ranges::upper_bound(waiting_, priority, {}, &Request::priority),
                  std::move(request));
  lock.unlock();
  serve_waiting();
}

void Workspaces::serve_waiting() {
  for (bool more = true; more;) {
    try {
      more = serve_first();
    } catch (const std::bad_alloc&) {
      more = true;  // That request is lost, and its job fails when its callback is destroyed.
    }
  }
}

/// False if no request can be answered now.
bool Workspaces::serve_first() {
  Request request;  // It must outlive the lock, since its callback may hold a workspace.
  std::unique_lock lock(mutex_);
  if (waiting_.empty()) return false;
  request = std::move(waiting_.front());
  waiting_.pop_front();
  Result<Grant> grant = allocate(request);
  if (!grant && in_use_ != decltype(in_use_){}) {
    waiting_.push_front(std::move(request));
    return false;
  }
  lock.unlock();
  request.granted(std::move(grant));
  return true;
}

Result<Workspaces::Grant> Workspaces::allocate(const Request& request) {
  // A frame that finds no work memory waits for another frame to finish, so the claim can usually
  // have the lowest rank. If no frame as important is running, there is nothing to wait for, and
  // the claim has the frame's own rank. The exception is the largest claim so far. It may be a new
  // producer's, which must not take the memory that running producers need.
  const int as_important =
      std::accumulate(in_use_.begin(), in_use_.begin() + static_cast<int>(request.priority) + 1, 0);
  const Priority priority = as_important == 0 && request.bytes() <= largest_granted_
                                ? request.priority
                                : kNewcomerPriority;
  const auto acquire = [&](BufferPool& pool, std::size_t bytes) {
    return pool.acquire(bytes + kOverreadBytes, bytes, priority, Buffer::Pages::huge);
  };
  const std::shared_ptr<Buffer> workspace = TRY(acquire(workspaces_, request.workspace_bytes));
  Result<std::shared_ptr<Buffer>> output;
  if (request.output_bytes > 0) output = acquire(outputs_, request.output_bytes);
  if (!output) return output.error();

  largest_granted_ = std::max(largest_granted_, request.bytes());
  const auto lease = std::make_shared<Lease>(*this, request.priority, workspace);
  return Grant{{lease, workspace.get()}, std::move(*output)};
}

}  // namespace mjpegd
