#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "proto/http_text.h"
#include "server/cluster/directory.h"
#include "server/net/connection.h"

namespace mjpegd {

/// How this node shows itself to the others.
struct Credentials {
  std::string identity;
  std::string token;            ///< Empty if there is none.
  std::optional<TlsTrust> tls;  ///< Set if the nodes speak TLS.
};

struct NodeRequest {
  std::string method = "GET";
  Target target;
  std::string body;
};

struct NodeAnswer {
  int status = 0;
  Fields headers;                     ///< Their names in lower case.
  std::optional<std::size_t> length;  ///< Without one, the body is still to be read.
  std::string body;
};

/// An HTTP connection to another node. It belongs to the thread of its executor.
class Link {
 public:
  static constexpr std::chrono::seconds kPatience{2};
  static constexpr std::chrono::seconds kLongestSilence{3};

  Link(const asio::any_io_executor& executor, Node node,
       std::shared_ptr<const Credentials> credentials);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  /// Connects if need be. After a failure, or once `patience` has passed, the link is dead.
  Task<Result<NodeAnswer>> ask(NodeRequest request, std::chrono::seconds patience = kPatience);

  // These read a body that has no length. The link dies if nothing comes for kLongestSilence.
  Task<Result<std::string>> read_line();
  Task<Result<>> read(std::span<std::uint8_t> space);

  /// Fails every wait, now and later.
  void close();

 private:
  struct State;

  void close_after(std::chrono::seconds patience);
  Task<Result<>> connect();
  Task<Result<NodeAnswer>> exchange(const NodeRequest& request);
  Task<Result<NodeAnswer>> read_head();

  Node node_;
  std::shared_ptr<const Credentials> credentials_;
  std::shared_ptr<State> state_;
};

/// What a node said in refusing a request.
Error refusal_in(const NodeAnswer& answer);

}  // namespace mjpegd
