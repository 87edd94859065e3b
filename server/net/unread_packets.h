#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "encoder/base/buffer.h"

namespace mjpegd {

/// Holds the packets that viewers are in the middle of, while their connections wait for them to
/// read. When memory is short, the budget frees the oldest, and its viewers are cut. Since the
/// connections keep no reference meanwhile, the memory is free at once. Thread-safe.
class UnreadPackets final : public Reclaimable {
 public:
  /// One connection's claim to a packet that it has handed over.
  class Deposit : NoCopy {
   public:
    /// `since` is when the connection began to send it. `cut` runs on any thread, and must not
    /// block or throw.
    Deposit(UnreadPackets& holder, std::shared_ptr<const Buffer> buffer, Clock::time_point since,
            std::function<void()> cut);
    ~Deposit() { withdraw(); }

    /// Takes the packet back. Null if it has been freed.
    std::shared_ptr<const Buffer> withdraw();

   private:
    friend UnreadPackets;

    UnreadPackets& holder_;
    const std::function<void()> cut_;
    const Buffer* key_;  ///< Null once it is withdrawn or freed. The holder's lock guards it.
    std::list<Deposit*>::iterator registration_;
  };

  [[nodiscard]] Kind kind() const override { return Kind::unread_packets; }
  [[nodiscard]] Holding holding() const override;
  void free_oldest() override;

  [[nodiscard]] std::uint64_t viewers_cut() const { return viewers_cut_; }

 private:
  struct Held {
    std::shared_ptr<const Buffer> buffer;
    Clock::time_point since;
    std::list<Deposit*> deposits;

    /// A channel or another connection may have the packet too, and then a cut would free nothing.
    [[nodiscard]] bool only_held_here() const { return buffer.use_count() == 1; }
  };

  mutable std::mutex mutex_;
  std::map<const Buffer*, Held> held_;
  std::atomic<std::uint64_t> viewers_cut_ = 0;
};

}  // namespace mjpegd
