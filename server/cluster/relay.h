#pragma once

#include "server/cluster/link.h"
#include "server/stream/rendition.h"

namespace mjpegd {

/// Feeds a rendition with the packets that another node has encoded, over one connection.
class Relay {
 public:
  Relay(const asio::any_io_executor& executor, const Node& owner,
        std::shared_ptr<const Credentials> credentials, std::string name,
        std::shared_ptr<Rendition> rendition);

  /// Until the connection ends, or stop().
  Task<> run();
  void stop() { link_.close(); }

  [[nodiscard]] const Address& owner() const { return owner_; }

 private:
  Task<Error> pass_packets();

  Address owner_;
  std::string name_;
  std::shared_ptr<Rendition> rendition_;
  Link link_;
};

}  // namespace mjpegd
