#include "encoder/base/memory_budget.h"

#include <string>
#include <utility>

#include "encoder/base/invariant.h"

namespace mjpegd {

Result<> MemoryBudget::take(std::size_t bytes, Priority priority) {
  if (take_free_bytes(bytes, priority)) return {};
  const std::scoped_lock lock(mutex_);
  // Reclaiming can disconnect a viewer, so it starts only if it would make enough room.
  for (bool hopeful = has_room_after_reclaiming(bytes, priority); hopeful;) {
    hopeful = used_ + bytes <= ceiling(priority) || reclaim_oldest();
    if (take_free_bytes(bytes, priority)) return {};
  }
  return Error{Error::Code::out_of_memory,
               "the limit of " + std::to_string(limit_) +
                   " bytes of memory is reached: try later, or raise --max-memory"};
}

void MemoryBudget::give_back(std::size_t bytes) {
  const std::size_t before = used_.fetch_sub(bytes);
  invariant(before >= bytes, "only bytes that were taken are given back");
}

bool MemoryBudget::has_room(std::size_t bytes, Priority priority) const {
  if (used_ + bytes <= ceiling(priority)) return true;
  const std::scoped_lock lock(mutex_);
  return has_room_after_reclaiming(bytes, priority);
}

std::size_t MemoryBudget::ceiling(Priority priority) const {
  if (priority == Priority::recording) return limit_;
  return limit_ - limit_ / (priority == Priority::stream ? 16 : 4);
}

void MemoryBudget::add(const std::shared_ptr<Reclaimable>& holder) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(holders_, [](const auto& known) { return known.expired(); });
  holders_.push_back(holder);
}

void MemoryBudget::free_idle(Reclaimable::Clock::time_point before) {
  const std::scoped_lock lock(mutex_);
  for (const auto& known : holders_) {
    const std::shared_ptr<Reclaimable> holder = known.lock();
    if (!holder || holder->kind() != Reclaimable::Kind::idle_buffers) continue;
    while (holder->holding().oldest.value_or(before) < before) holder->free_oldest();
  }
}

bool MemoryBudget::take_free_bytes(std::size_t bytes, Priority priority) {
  for (std::size_t used = used_; used + bytes <= ceiling(priority);) {
    if (used_.compare_exchange_weak(used, used + bytes)) return true;
  }
  return false;
}

bool MemoryBudget::has_room_after_reclaiming(std::size_t bytes, Priority priority) const {
  std::size_t reclaimable = 0;
  for (const auto& known : holders_) {
    if (const auto holder = known.lock()) reclaimable += holder->holding().bytes;
  }
  return used_ + bytes <= ceiling(priority) + reclaimable;
}

bool MemoryBudget::reclaim_oldest() {
  std::shared_ptr<Reclaimable> chosen;
  std::pair<Reclaimable::Kind, Reclaimable::Clock::time_point> lowest_rank;
  for (const auto& known : holders_) {
    const std::shared_ptr<Reclaimable> holder = known.lock();
    const auto oldest = holder ? holder->holding().oldest : std::nullopt;
    if (!oldest || (chosen && std::pair(holder->kind(), *oldest) >= lowest_rank)) continue;
    chosen = holder;
    lowest_rank = {holder->kind(), *oldest};
  }
  if (chosen) chosen->free_oldest();
  return chosen != nullptr;
}

Result<MemoryClaim> MemoryClaim::take(const std::shared_ptr<MemoryBudget>& budget,
                                      std::size_t bytes, Priority priority) {
  MemoryClaim claim;
  if (!budget || bytes == 0) return claim;
  TRY(budget->take(bytes, priority));
  claim.held_ = {budget.get(), {budget, bytes}};
  return claim;
}

}  // namespace mjpegd
