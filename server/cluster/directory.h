#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "proto/address.h"
#include "server/cluster/messages.h"

namespace mjpegd {

struct Node {
  Address address;   ///< With a numeric host.
  std::string host;  ///< As it was given, for its certificate.
};

/// A stream on another node.
struct RemoteStream {
  Node node;
  bool reachable = false;  ///< If not, the stream is neither live nor held.
  Advert advert;
  std::optional<std::chrono::steady_clock::time_point> last_frame;
};

/// What the other nodes last said of their streams. Thread-safe.
class Directory {
 public:
  using Clock = std::chrono::steady_clock;

  /// The rules of this many addresses are kept. Past that, those heard longest ago are dropped.
  static constexpr std::size_t kMostRuleGivers = 256;

  /// Replaces all that `node` has said. `identity` tells if two addresses are one node.
  void update(const Node& node, const std::string& identity, std::vector<Advert> adverts,
              std::vector<std::string> configured, Clock::time_point now);

  /// Replaces the rules that `node` has given.
  void update_rules(const Node& node, std::vector<StreamRules> rules, Clock::time_point now);
  /// Drops a long-silent node's rules where a node that still answers has rules in their place.
  /// Its other rules stay, so that no private stream falls open.
  void forget_replaced_rules(Clock::time_point heard_before);
  [[nodiscard]] std::vector<StreamRules> rules() const;

  /// Notes that a node has stopped answering. Its streams stay listed for a while, as if their
  /// producers had left. Returns the names of those that were live.
  std::vector<std::string> lose(const Node& node, Clock::time_point now);
  void forget_nodes(Clock::time_point lost_before);
  void forget_stream(const std::string& name);

  [[nodiscard]] std::set<std::string> names() const;
  /// The streams that the other nodes' configurations name.
  [[nodiscard]] std::set<std::string> configured_names() const;

  /// The node that has the stream live, or else has its newest frame. The advert counts the viewers
  /// of all the other nodes.
  [[nodiscard]] std::optional<RemoteStream> owner(const std::string& name) const;

  /// The stream on each node that records it.
  [[nodiscard]] std::vector<RemoteStream> recorders(const std::string& name) const;

  /// Whether another node would refuse a second producer.
  [[nodiscard]] bool held(const std::string& name) const;

  /// Whether the producer on the node `identity` must give way to a live one on another node.
  [[nodiscard]] bool has_preferred_producer(const std::string& name,
                                            const std::string& identity) const;

  /// A number above those of all frames that other nodes have had under the name.
  [[nodiscard]] std::uint64_t next_sequence(const std::string& name) const;

  [[nodiscard]] bool answers(const std::string& identity) const;

  [[nodiscard]] std::vector<Node> reachable_nodes() const;

 private:
  struct Entry {
    Node node;
    std::optional<Clock::time_point> lost;
    std::map<std::string, RemoteStream> streams;
    std::vector<std::string> configured;
  };

  /// The stream of that name on each node that has one, by the node's identity. It needs the lock.
  [[nodiscard]] std::map<std::string_view, const RemoteStream*> copies_of(
      const std::string& name) const;

  mutable std::mutex mutex_;
  std::map<std::string, Entry> nodes_;  ///< By identity.
  /// By address, so that a node that has restarted replaces what it said before.
  std::map<std::string, std::pair<Clock::time_point, std::vector<StreamRules>>> rules_;
};

}  // namespace mjpegd
