#include "encoder/base/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <string>
#include <vector>

#include "encoder/base/arithmetic.h"
#include "encoder/base/invariant.h"

namespace mjpegd {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::uint8_t* map(std::size_t length, MemoryBudget* budget) {
  void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping != MAP_FAILED) return static_cast<std::uint8_t*>(mapping);
  if (budget == nullptr) throw std::bad_alloc();
  // The system may have a limit of its own, which idle buffers of other sizes are using up.
  budget->free_idle();
  return map(length, nullptr);
}

}  // namespace

Buffer::Buffer(std::size_t capacity, Pages pages, std::shared_ptr<MemoryBudget> budget)
    : huge_(pages == Pages::huge && capacity >= kHugePage / 2),
      // The kernel aligns a mapping to huge pages when its length is a multiple of them.
      capacity_(round_up(std::max<std::size_t>(capacity, 1), huge_ ? kHugePage : kPage)),
      data_(map(capacity_, budget.get())),
      budget_(std::move(budget)) {
  madvise(data_, capacity_, huge_ ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

Buffer::~Buffer() {
  if (!unlock_ || unlock_()) munmap(data_, capacity_);
  if (budget_) budget_->give_back(charged_);
}

Result<> Buffer::charge(std::size_t bytes, Priority priority) {
  invariant(bytes <= capacity_, "a buffer is written only within its capacity");
  if (huge_) bytes = round_up(bytes, kHugePage);
  if (!budget_ || bytes <= charged_) return {};
  Result<> taken = budget_->take(bytes - charged_, priority);
  if (taken) charged_ = bytes;
  if (!taken) reusable_ = false;
  return taken;
}

void Buffer::pin(const std::function<Unlock()>& lock) {
  std::call_once(pinned_, [&] { unlock_ = lock(); });
}

class BufferPool::IdleList final : public Reclaimable {
 public:
  explicit IdleList(std::size_t limit) : limit_(limit) {
    entries_.reserve(limit + 1);  // So that returning a buffer can't throw.
  }

  /// Skips a buffer that is far too large, since its holder would keep all its pages in use.
  std::unique_ptr<Buffer> take(std::size_t capacity) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
      return entry.buffer->capacity() >= capacity && entry.buffer->capacity() / 4 <= capacity;
    });
    return found == entries_.rend() ? nullptr : remove(std::next(found).base());
  }

  void put(std::unique_ptr<Buffer> buffer) {
    std::unique_ptr<Buffer> evicted;  // It is unmapped after the lock is released.
    const std::scoped_lock lock(mutex_);
    entries_.push_back({std::move(buffer), Clock::now()});
    if (entries_.size() > limit_) evicted = remove(entries_.begin());
  }

  [[nodiscard]] Kind kind() const override { return Kind::idle_buffers; }

  [[nodiscard]] Holding holding() const override {
    const std::scoped_lock lock(mutex_);
    Holding all;
    for (const Entry& entry : entries_) all.bytes += entry.buffer->charged();
    if (!entries_.empty()) all.oldest = entries_.front().since;
    return all;
  }

  void free_oldest() override {
    std::unique_ptr<Buffer> evicted;
    const std::scoped_lock lock(mutex_);
    if (!entries_.empty()) evicted = remove(entries_.begin());
  }

 private:
  struct Entry {
    std::unique_ptr<Buffer> buffer;
    Clock::time_point since;
  };

  std::unique_ptr<Buffer> remove(std::vector<Entry>::iterator entry) {
    std::unique_ptr<Buffer> buffer = std::move(entry->buffer);
    entries_.erase(entry);
    return buffer;
  }

  const std::size_t limit_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;  ///< Oldest first.
};

BufferPool::BufferPool(std::size_t idle_limit, std::shared_ptr<MemoryBudget> budget)
    : budget_(std::move(budget)), idle_(std::make_shared<IdleList>(idle_limit)) {
  if (budget_) budget_->add(idle_);
}

Result<std::shared_ptr<Buffer>> BufferPool::acquire(std::size_t capacity, std::size_t bytes,
                                                    Priority priority, Buffer::Pages pages) {
  std::unique_ptr<Buffer> buffer = idle_->take(std::max(capacity, kPage));
  try {
    if (!buffer) buffer = std::make_unique<Buffer>(capacity, pages, budget_);
  } catch (const std::bad_alloc&) {
    return Error{Error::Code::out_of_memory, "the system has no memory for a buffer of " +
                                                 std::to_string(capacity) +
                                                 " bytes: send smaller frames or fewer streams"};
  }
  TRY(buffer->charge(bytes, priority));
  return std::shared_ptr<Buffer>(buffer.release(), [home = std::weak_ptr(idle_)](Buffer* returned) {
    std::unique_ptr<Buffer> owned(returned);
    if (const auto idle = home.lock(); idle && owned->reusable_) idle->put(std::move(owned));
  });
}

}  // namespace mjpegd
