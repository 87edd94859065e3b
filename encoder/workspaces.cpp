#include "encoder/workspaces.h"

#include <string>

namespace mjpegd {
namespace {

constexpr std::size_t kMostIdleBytes = 400'000'000;

}  // namespace

Workspaces::Workspaces(std::size_t idle_limit, std::shared_ptr<MemoryBudget> budget)
    : budget_(std::move(budget)),
      pool_(idle_limit, budget_ ? budget_->limit() / 8 : kMostIdleBytes) {}

Result<Workspaces::Grant> Workspaces::acquire(std::size_t workspace_bytes, std::size_t output_bytes,
                                              std::function<void()> retry) {
  const std::size_t bytes = workspace_bytes + output_bytes;
  const auto refusal = [&] {
    return Error{Error::Code::out_of_memory,
                 "no memory for the " + std::to_string(bytes) +
                     " bytes that work on a frame takes: send smaller frames or fewer streams" +
                     (budget_ ? ", or raise --max-memory" : "")};
  };
  std::unique_lock lock(mutex_);

  if (budget_ && !budget_->take(bytes, budget_->reserve())) {
    if (out_ == 0) return refusal();
    retries_.push_back(std::move(retry));
    return Grant{};
  }
  ++out_;
  lock.unlock();
  std::shared_ptr<Buffer> workspace = lend(workspace_bytes);
  Buffer* const lent = workspace.get();
  Grant grant{.workspace = {lent, [this, workspace = std::move(workspace)](Buffer*) mutable {
                              take_back(workspace);
                            }}};
  if (output_bytes > 0) grant.output = lend(output_bytes);
  if (!grant.workspace || (output_bytes > 0 && !grant.output)) return refusal();
  return grant;
}

std::shared_ptr<Buffer> Workspaces::lend(std::size_t bytes) {
  constexpr std::size_t kSlack = 128;  // Other libraries' vectors read a little past the end.
  std::shared_ptr<Buffer> buffer = pool_.acquire(bytes + kSlack, Buffer::Pages::huge);
  Buffer* const lent = buffer.get();
  return {lent, [buffer = std::move(buffer), budget = budget_, bytes](Buffer*) mutable {
            buffer.reset();
            if (budget) budget->give_back(bytes);
          }};
}

void Workspaces::take_back(std::shared_ptr<Buffer>& workspace) {
  workspace.reset();
  std::unique_lock lock(mutex_);
  --out_;
  const std::vector<std::function<void()>> retries = std::move(retries_);
  lock.unlock();
  for (const std::function<void()>& retry : retries) retry();
}

}  // namespace mjpegd
