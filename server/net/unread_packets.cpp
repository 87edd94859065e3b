#include "server/net/unread_packets.h"

#include <algorithm>
#include <utility>

namespace mjpegd {

UnreadPackets::Deposit::Deposit(UnreadPackets& holder, std::shared_ptr<const Buffer> buffer,
                                Clock::time_point since, std::function<void()> cut)
    : holder_(holder), cut_(std::move(cut)), key_(buffer.get()) {
  std::list<Deposit*> own = {this};
  registration_ = own.begin();
  const std::scoped_lock lock(holder_.mutex_);
  Held& held = holder_.held_.try_emplace(key_, Held{std::move(buffer), since}).first->second;
  held.since = std::min(held.since, since);
  held.deposits.splice(held.deposits.end(), own);
}

std::shared_ptr<const Buffer> UnreadPackets::Deposit::withdraw() {
  const std::scoped_lock lock(holder_.mutex_);
  if (key_ == nullptr) return nullptr;
  const auto found = holder_.held_.find(std::exchange(key_, nullptr));
  std::shared_ptr<const Buffer> buffer = found->second.buffer;
  found->second.deposits.erase(registration_);
  if (found->second.deposits.empty()) holder_.held_.erase(found);
  return buffer;
}

Reclaimable::Holding UnreadPackets::holding() const {
  const std::scoped_lock lock(mutex_);
  Holding all;
  for (const auto& [key, held] : held_) {
    if (!held.only_held_here()) continue;
    all.bytes += held.buffer->charged();
    all.oldest = std::min(all.oldest.value_or(held.since), held.since);
  }
  return all;
}

void UnreadPackets::free_oldest() {
  const std::scoped_lock lock(mutex_);
  const auto oldest = std::ranges::min_element(held_, {}, [](const auto& entry) {
    return entry.second.only_held_here() ? entry.second.since : Clock::time_point::max();
  });
  if (oldest == held_.end() || !oldest->second.only_held_here()) return;
  for (Deposit* deposit : oldest->second.deposits) {
    deposit->key_ = nullptr;
    deposit->cut_();
    ++viewers_cut_;
  }
  held_.erase(oldest);
}

}  // namespace mjpegd
