#pragma once

#include "server/cluster/node_client.h"
#include "server/stream/rendition.h"

namespace mjpegd {

/// Feeds a rendition with the packets that another node has encoded, over one connection.
class Relay {
 public:
  Relay(const asio::any_io_executor& executor, const Node& owner,
        std::shared_ptr<const Credentials> credentials, FrameLimits limits, std::string name,
        std::shared_ptr<Rendition> rendition, std::shared_ptr<RelayedFeed> feed);

  /// Until the connection ends, or stop().
  Task<> run();
  void stop() { client_.close(); }

  [[nodiscard]] const Address& owner() const { return owner_; }

 private:
  Task<Error> pass_packets();

  Address owner_;
  FrameLimits limits_;
  std::string name_;
  std::shared_ptr<Rendition> rendition_;
  const std::shared_ptr<RelayedFeed> feed_;
  NodeClient client_;
};

}  // namespace mjpegd
