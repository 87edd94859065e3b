#pragma once

#include "server/cluster/cluster.h"
#include "server/http/exchange.h"
#include "server/net/wakeup.h"
#include "server/viewers/viewer.h"

namespace mjpegd {

/// Where the stream is that a request is about.
struct Location {
  std::string name;
  std::shared_ptr<Stream> stream;     ///< Null if it is on another node, or nowhere.
  std::optional<RemoteStream> owner;  ///< Set if it is on another node.

  explicit operator bool() const { return stream || owner; }
};

/// The name in the path; or without one, the stream that other servers' URLs stand for. That is
/// empty for a camera's number that no stream has.
std::string stream_name(const Exchange& exchange);

/// Finds that stream. Unless it is live, the other nodes are asked first.
Task<Location> locate(const Exchange& exchange);

Response no_such_stream(const Exchange& exchange);

/// Watches that stream on whichever node it is. The request's reader must notify `woken`.
Task<Result<Viewer>> open_viewer(const Exchange& exchange, const Location& location,
                                 const Viewer::Request& request, Wakeup& woken);

/// A node's answer to the same request about `stream`, with the client's own clearance. `priority`
/// is that of the memory for the answer.
Task<Response> forward(const Exchange& exchange, Node node, const std::string& stream,
                       Priority priority, std::chrono::seconds patience, std::string body = {});

struct LocalOrForwarded {
  std::shared_ptr<Stream> stream;  ///< If it is on this node.
  Response answer;                 ///< If not: its owner's, or why there is none.
  bool owner_is_down = false;
};

/// Locates the stream, and forwards the request if it is on another node.
Task<LocalOrForwarded> find_or_forward(const Exchange& exchange, Priority priority,
                                       std::string body = {});

}  // namespace mjpegd
