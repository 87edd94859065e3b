#include "server/viewers/patch_store.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "proto/jpeg_patch.h"

namespace mjpegd {
namespace {

constexpr std::size_t kIdlePatchBuffers = 16;

}  // namespace

/// The store's lock guards the members that change.
class PatchStore::Base : NoCopy, public std::enable_shared_from_this<Base> {
 public:
  struct Patch {
    std::uint64_t from = 0;  ///< The id of the older base.
    Held held;
  };

  Base(PatchStore& store, std::uint64_t number) : id(number), store_(store) {}
  ~Base() {
    if (!listed) return;
    const std::scoped_lock lock(store_.mutex_);
    store_.forget(*this);
  }

  [[nodiscard]] const Held* patch_from(const Base& older) const {
    const auto found = std::ranges::find(patches, older.id, &Patch::from);
    return found == patches.end() ? nullptr : &found->held;
  }

  const std::uint64_t id;
  bool listed = false;  ///< If listing it throws, it is destroyed under the lock.
  Held jpeg;            ///< It is empty once it has been freed.
  Clock::time_point sent;
  std::vector<Patch> patches;  ///< These lead to it. The oldest comes first.

 private:
  PatchStore& store_;
};

std::shared_ptr<PatchStore> PatchStore::make(const std::shared_ptr<MemoryBudget>& budget) {
  auto store = std::make_shared<PatchStore>(budget);
  if (budget) budget->add(store);
  return store;
}

PatchStore::PatchStore(std::shared_ptr<MemoryBudget> budget)
    : patch_buffers_(kIdlePatchBuffers, std::move(budget)) {}

PatchStore::Step PatchStore::step(const std::shared_ptr<Base>& from, Packet to,
                                  Clock::time_point now) {
  if (to.codec != Codec::jpeg) return {std::move(to), nullptr};
  std::shared_ptr<Base> base;  // Its destructor takes the lock, so it must outlive this one.
  std::unique_lock lock(mutex_);
  base = base_for(to);
  base->sent = now;
  if (!from) return {std::move(to), base};

  Held patch;
  if (from == base) {
    patch.bytes = {&jpeg_patch::kMark, 1};
  } else if (const Held* known = base->patch_from(*from)) {
    patch = *known;
  } else if (const Held older = from->jpeg; !older.bytes.empty()) {
    lock.unlock();
    patch = make_patch(older, to);
    lock.lock();
    // Meanwhile the budget may have freed the base, or another thread may have done the same.
    if (!base->jpeg.bytes.empty() && base->patch_from(*from) == nullptr) {
      if (base->patches.size() == kMostPatches) base->patches.erase(base->patches.begin());
      base->patches.push_back({from->id, patch});
    }
  }
  if (!patch.bytes.empty()) {
    to.bytes = patch.bytes;
    to.buffer = std::move(patch.buffer);
  }
  return {std::move(to), base};
}

Reclaimable::Holding PatchStore::holding() const {
  const std::scoped_lock lock(mutex_);
  Holding all;
  // A buffer counts even if an unread packet has it too, or else neither would ever be freed.
  const auto count = [&](const Held& held) {
    if (held.buffer) all.bytes += held.buffer->charged();
  };
  for (const auto& [address, base] : bases_) {
    count(base->jpeg);
    for (const Base::Patch& patch : base->patches) count(patch.held);
    all.oldest = std::min(all.oldest.value_or(base->sent), base->sent);
  }
  return all;
}

void PatchStore::free_oldest() {
  const std::scoped_lock lock(mutex_);
  const auto oldest =
      std::ranges::min_element(bases_, {}, [](const auto& entry) { return entry.second->sent; });
  if (oldest != bases_.end()) forget(*oldest->second);
}

PatchStore::Held PatchStore::make_patch(const Held& older, const Packet& newer) {
  const auto difference = jpeg_patch::Difference::between(older.bytes, newer.bytes);
  if (!difference) return {};
  if (difference->empty()) return {{&jpeg_patch::kMark, 1}};
  const std::size_t size = difference->patch_size();
  // The capacity is rounded up so that the buffer suits later patches too.
  auto buffer = patch_buffers_.acquire(std::bit_ceil(size), size, Priority::viewer);
  if (!buffer) return {};
  difference->write_patch((*buffer)->data());
  return {{(*buffer)->data(), size}, *buffer};
}

std::shared_ptr<PatchStore::Base> PatchStore::base_for(const Packet& packet) {
  const auto found = bases_.find(packet.bytes.data());
  if (found != bases_.end()) {
    if (std::shared_ptr<Base> known = found->second->weak_from_this().lock()) return known;
    forget(*found->second);  // Its destructor is waiting for the lock.
  }
  auto base = std::make_shared<Base>(*this, next_id_++);
  bases_.emplace(packet.bytes.data(), base.get());
  base->listed = true;
  base->jpeg = {packet.bytes, packet.buffer};
  return base;
}

void PatchStore::forget(Base& base) {
  if (!base.jpeg.bytes.empty()) bases_.erase(base.jpeg.bytes.data());
  base.jpeg = {};
  base.patches.clear();
}

}  // namespace mjpegd
