#pragma once

#include "server/cluster/cluster.h"
#include "server/http/exchange.h"

namespace mjpegd {

/// Where the stream is that a request is about.
struct Place {
  std::string name;
  std::shared_ptr<Stream> stream;     ///< Null if it is on another node, or nowhere.
  std::optional<RemoteStream> owner;  ///< Set if it is on another node.

  explicit operator bool() const { return stream || owner; }
};

/// Finds the named stream; or without a name, the one that other servers' URLs stand for:
/// `default`, or else the only one. Unless it is live, the other nodes are asked first.
Task<Place> locate(const Exchange& exchange);

/// The same, from what is known already.
Place known_place(const Exchange& exchange);

Response no_such_stream(const Exchange& exchange);

/// The owner's answer to the same request.
Task<Response> forward(const Exchange& exchange, RemoteStream owner, std::string body = {});

}  // namespace mjpegd
