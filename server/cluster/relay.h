#pragma once

#include "server/cluster/node_client.h"
#include "server/stream/rendition.h"

namespace mjpegd {

/// Feeds a rendition with the packets that another node has encoded, over one connection.
class Relay {
 public:
  /// Where the packets come from, and where they go.
  struct Ends {
    Node owner;
    std::string stream;
    std::shared_ptr<Rendition> rendition;
    std::shared_ptr<RelayedFeed> feed;
  };

  Relay(const asio::any_io_executor& executor, Ends ends,
        std::shared_ptr<const Credentials> credentials, FrameLimits limits);

  /// Runs until the connection ends, or until stop().
  Task<> run();
  void stop() { client_.close(); }

  [[nodiscard]] const Address& owner() const { return ends_.owner.address; }

 private:
  Task<Error> pass_packets();
  /// The picture that a message stands for. A patch is applied to the picture before.
  Result<Packet> whole_picture(const Packet& message, Codec codec, Priority priority);

  const Ends ends_;
  const FrameLimits limits_;
  NodeClient client_;
  BufferPool patched_;
  Packet last_;  ///< Only its bytes count.
};

}  // namespace mjpegd
