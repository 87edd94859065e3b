#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "server/stream/channel.h"

namespace mjpegd {

/// Feeds a rendition whose frames are not on this node, with what a relay brings from another.
/// Outputs get none of it, since they run where the producer is. Thread-safe.
class RelayedFeed {
 public:
  /// `on_ready` runs within push(), and takes what was pushed. So at most one message waits.
  explicit RelayedFeed(std::function<void()> on_ready) : on_ready_(std::move(on_ready)) {}

  /// Takes a packet or a card from the other node, or the reason why the relay has ended.
  void push(Result<Packet> relayed) {
    const Message::Audience audience = {.viewers = static_cast<bool>(relayed),
                                        .snapshots = !relayed || !relayed->stamp.no_signal};
    std::unique_lock lock(mutex_);
    waiting_ = Message{std::move(relayed), audience};
    lock.unlock();
    on_ready_();
  }

  std::optional<Message> try_pop() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(waiting_, std::nullopt);
  }

 private:
  const std::function<void()> on_ready_;
  std::mutex mutex_;
  std::optional<Message> waiting_;
};

}  // namespace mjpegd
