#include "encoder/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <vector>

#include "encoder/arithmetic.h"

namespace mjpegd {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// The kernel aligns a mapping to huge pages when its length is a multiple of them.
std::size_t mapped_length(std::size_t capacity, Buffer::Pages pages) {
  const bool huge = pages == Buffer::Pages::huge && capacity >= kHugePage / 2;
  return round_up(std::max<std::size_t>(capacity, 1), huge ? kHugePage : kPage);
}

std::uint8_t* map(std::size_t length) {
  void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::uint8_t*>(mapping);
}

}  // namespace

Buffer::Buffer(std::size_t capacity, Pages pages)
    : capacity_(mapped_length(capacity, pages)), data_(map(capacity_)) {
  madvise(data_, capacity_, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

Buffer::~Buffer() {
  if (!unlock_ || unlock_()) munmap(data_, capacity_);
  if (budget_) budget_->give_back(charged_);
}

bool Buffer::charge(const std::shared_ptr<MemoryBudget>& budget, std::size_t bytes,
                    std::size_t reserve) {
  if (bytes <= charged_) return true;
  if (!budget->take(bytes - charged_, reserve)) return false;
  budget_ = budget;
  charged_ = bytes;
  return true;
}

void Buffer::pin(const std::function<Unlock()>& lock) {
  std::call_once(pinned_, [&] { unlock_ = lock(); });
}

struct BufferPool::Shelf {
  std::size_t limit = 0;
  std::size_t most_bytes = 0;
  std::size_t room = 0;  ///< For more bytes.
  std::mutex mutex;
  std::vector<std::unique_ptr<Buffer>> idle;  ///< Oldest first.

  /// A far larger buffer is passed over: whoever holds it would keep all its pages in use.
  std::unique_ptr<Buffer> take(std::size_t capacity) {
    const std::scoped_lock lock(mutex);
    const auto found = std::find_if(idle.rbegin(), idle.rend(), [&](const auto& buffer) {
      return buffer->capacity() >= capacity && buffer->capacity() / 4 <= capacity;
    });
    if (found == idle.rend()) return nullptr;
    std::unique_ptr<Buffer> buffer = std::move(*found);
    idle.erase(std::next(found).base());
    room += buffer->capacity();
    return buffer;
  }

  void put(std::unique_ptr<Buffer> buffer) {
    if (limit == 0 || buffer->capacity() > most_bytes) return;
    std::unique_lock lock(mutex);
    while (idle.size() >= limit || buffer->capacity() > room) {
      std::unique_ptr<Buffer> evicted = std::move(idle.front());
      idle.erase(idle.begin());
      room += evicted->capacity();
      lock.unlock();
      evicted.reset();
      lock.lock();
    }
    room -= buffer->capacity();
    idle.push_back(std::move(buffer));
  }
};

BufferPool::BufferPool(std::size_t idle_limit, std::size_t idle_bytes)
    : shelf_(std::make_shared<Shelf>()) {
  shelf_->limit = idle_limit;
  shelf_->most_bytes = shelf_->room = idle_bytes;
  shelf_->idle.reserve(idle_limit);  // So that returning a buffer can't throw.
}

std::shared_ptr<Buffer> BufferPool::acquire(std::size_t capacity, Buffer::Pages pages) {
  std::unique_ptr<Buffer> buffer = shelf_->take(std::max(capacity, kPage));
  try {
    if (!buffer) buffer = std::make_unique<Buffer>(capacity, pages);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  return {buffer.release(), [home = std::weak_ptr(shelf_)](Buffer* returned) {
            std::unique_ptr<Buffer> owned(returned);
            if (const auto shelf = home.lock()) shelf->put(std::move(owned));
          }};
}

}  // namespace mjpegd
