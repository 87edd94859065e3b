#pragma once

#include <functional>
#include <list>

#include "server/cluster/node_client.h"
#include "server/log/events.h"
#include "server/net/wakeup.h"

namespace mjpegd {

/// Finds the other nodes, and keeps a directory current by asking each for its streams. It belongs
/// to the thread of its executor.
class Discovery {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::size_t kMaxNodes = 64;
  static constexpr std::chrono::seconds kResolveEvery{5};
  /// However often refresh() is called, a node is asked no more often than this.
  static constexpr std::chrono::milliseconds kLeastPause{50};

  struct Setup {
    std::vector<Address> peers;  ///< Names or numbers.
    Directory& directory;
    std::shared_ptr<MemoryBudget> memory;
    std::function<std::shared_ptr<const Credentials>()> credentials;
    std::function<void()> changed;  ///< The directory may have changed.
    /// A node has given its rules. They must be in force before its streams are known.
    std::function<void()> rules_came;
    EventLog& events;
  };

  Discovery(const asio::any_io_executor& executor, Setup setup);

  /// Leaves the executor without work, once a lookup that is under way has ended.
  void stop();

  /// Resolves the names and asks the nodes, without waiting for their turn.
  void discover_now();

  /// Returns when all nodes that were answering have been asked again; or after a tick, if one of
  /// them hangs. At the start, that includes finding them.
  Task<> refresh();

 private:
  struct Peer {
    Peer(const asio::any_io_executor& executor, Node address)
        : node(std::move(address)), wakeup(executor) {}

    Node node;
    Wakeup wakeup;
    std::optional<NodeClient> client;
    Clock::time_point answered_for;  ///< When the latest finished request to it was sent.
    bool named = true;               ///< Its address was among --peers at the last lookup.
    bool answering = true;
    bool dropped = false;
  };

  Task<> keep_resolving();
  void set_peers(std::vector<Node> nodes);
  Task<> keep_asking(std::list<Peer>::iterator peer);
  /// Puts the node's report into the directory. It gives false if the node is this one.
  Task<Result<bool>> ask(Peer& peer);
  static void drop(Peer& peer);

  asio::any_io_executor executor_;
  Setup setup_;
  Wakeup resolver_pause_;
  std::list<Peer> peers_;
  std::list<Wakeup> refreshers_;
  bool resolved_ = false;  ///< Every name has been looked up once.
  bool stopped_ = false;
};

}  // namespace mjpegd
