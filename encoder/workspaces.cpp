#include "encoder/workspaces.h"

#include <algorithm>
#include <string>

namespace mjpegd {
namespace {

constexpr std::size_t kMostIdleBytes = 400'000'000;

}  // namespace

/// Made with its request, so that nothing can fail between taking bytes and owing them.
struct Workspaces::Loan {
  explicit Loan(std::size_t size) : bytes(size) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    buffer.reset();
    if (owed_to) owed_to->give_back(bytes);
    if (counted_by == nullptr) return;
    std::unique_lock lock(counted_by->mutex_);
    --counted_by->out_;
    lock.unlock();
    counted_by->serve();
  }

  const std::size_t bytes;
  std::shared_ptr<Buffer> buffer;
  std::shared_ptr<MemoryBudget> owed_to;
  Workspaces* counted_by = nullptr;
};

std::size_t Workspaces::Request::bytes() const { return workspace->bytes + output->bytes; }

Workspaces::Workspaces(std::size_t idle_limit, std::shared_ptr<MemoryBudget> budget)
    : budget_(std::move(budget)),
      pool_(idle_limit, budget_ ? budget_->limit() / 8 : kMostIdleBytes) {}

void Workspaces::request(std::size_t workspace_bytes, std::size_t output_bytes, Granted granted) {
  Request request = {std::make_shared<Loan>(workspace_bytes), std::make_shared<Loan>(output_bytes),
                     std::move(granted)};
  if (budget_ && request.bytes() + budget_->reserve() > budget_->limit())
    return request.granted(refusal(request));
  std::unique_lock lock(mutex_);
  waiting_.push_back(std::move(request));
  lock.unlock();
  serve();
}

void Workspaces::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    if (waiting_.empty()) return;
    const bool has_room = take_room(waiting_.front().bytes());
    if (!has_room && out_ > 0) return;
    if (has_room) ++out_;
    Request request = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    Result<Grant> grant = has_room ? lend(request) : refusal(request);
    request.output.reset();
    request.workspace.reset();
    request.granted(std::move(grant));
  }
}

bool Workspaces::take_room(std::size_t bytes) {
  // Work of a size that has run before is a running stream's, and the reserve is kept for those.
  const bool may_use_reserve = out_ == 0 && bytes <= largest_granted_;
  if (budget_ && !budget_->take(bytes, may_use_reserve ? 0 : budget_->reserve())) return false;
  largest_granted_ = std::max(largest_granted_, bytes);
  return true;
}

Result<Workspaces::Grant> Workspaces::lend(const Request& request) {
  request.workspace->counted_by = this;
  request.workspace->owed_to = request.output->owed_to = budget_;
  const auto fill = [&](const std::shared_ptr<Loan>& loan) {
    constexpr std::size_t kSlack = 128;  // Other libraries' vectors read a little past the end.
    loan->buffer = pool_.acquire(loan->bytes + kSlack, Buffer::Pages::huge);
    if (!loan->buffer) throw std::bad_alloc();
    return std::shared_ptr<Buffer>(loan, loan->buffer.get());
  };
  try {
    return Grant{fill(request.workspace),
                 request.output->bytes > 0 ? fill(request.output) : nullptr};
  } catch (const std::bad_alloc&) {
    return refusal(request);
  }
}

Error Workspaces::refusal(const Request& request) const {
  return {Error::Code::out_of_memory,
          "no memory for the " + std::to_string(request.bytes()) +
              " bytes that work on a frame takes: send smaller frames or fewer streams" +
              (budget_ ? ", or raise --max-memory" : "")};
}

}  // namespace mjpegd
