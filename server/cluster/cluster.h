#pragma once

#include <future>
#include <memory>

#include "server/cluster/node_client.h"
#include "server/security/tokens.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// This node's part in a cluster: it knows where each stream is, and has the renditions that are
/// watched here relayed from there, on a thread of its own. Without peers it has no thread, and all
/// streams are this node's. Thread-safe.
class Cluster : NoCopy {
 public:
  struct Setup {
    std::vector<Address> peers;
    bool tls = false;
    std::string authorities;  ///< A file; empty for the system's.
    /// Takes all that the other nodes say of masks. It runs on the cluster's thread.
    std::function<void(const std::vector<StreamRules>&)> learn_masks;
  };

  /// It passes the other nodes' masks on to `hub`, and their streams' tokens to `tokens`.
  Cluster(Hub& hub, Tokens& tokens, Setup setup);
  ~Cluster();

  /// Reads the admin token and the authorities, for new connections.
  Result<> load(const Secret& admin_token);
  /// Starts the thread. load() must have succeeded.
  void start();
  /// Gives false if the thread has not ended by the deadline. Nothing may still be waiting in a
  /// coroutine of this class.
  bool stop(std::chrono::steady_clock::time_point deadline);

  /// Is ready once the other nodes have had their chance to tell of masks and tokens.
  [[nodiscard]] std::shared_future<void> first_contact() const { return first_contact_; }

  /// Brings what is known of the other nodes up to date, in at most a tick.
  Task<> refresh();

  /// Where the stream is, if not on this node.
  [[nodiscard]] std::optional<RemoteStream> owner(const std::string& name) const;

  /// The names of the streams on all nodes.
  [[nodiscard]] std::set<std::string> names() const;
  /// The names that any node's configuration has, whether or not such a stream exists now.
  [[nodiscard]] std::set<std::string> configured_names() const;

  /// Another node has called. If it is new, it is looked for at once.
  void heard_from(const std::string& identity);

  /// The stream on this node into which another node's is relayed. It is made if need be.
  Result<std::shared_ptr<Stream>> follow(const RemoteStream& owner);
  /// Starts the relays that new viewers need, without waiting for the next tick.
  void update_relays() const;

  /// Hub::claim, if no other node has a producer for the name. It tries for a second, since a
  /// producer that reconnects at once may find its last connection still being read.
  Task<Result<std::unique_ptr<Publisher>>> claim(std::string name, Producer producer);

  /// Sends one request to a node, on the caller's thread.
  Task<Result<NodeAnswer>> ask(Node node, HttpRequest request, Priority priority,
                               std::chrono::seconds patience = NodeClient::kPatience) const;

  [[nodiscard]] bool has_peers() const { return !setup_.peers.empty(); }
  [[nodiscard]] Directory& directory() { return directory_; }
  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] std::size_t relays() const;

 private:
  class Thread;

  [[nodiscard]] std::shared_ptr<const Credentials> credentials() const;

  Hub& hub_;
  Tokens& tokens_;
  const Setup setup_;
  const std::string identity_;
  Directory directory_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Credentials> credentials_;
  std::promise<void> contacted_;
  const std::shared_future<void> first_contact_ = contacted_.get_future();
  std::unique_ptr<Thread> thread_;
};

}  // namespace mjpegd
