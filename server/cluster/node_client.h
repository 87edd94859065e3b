#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "server/cluster/directory.h"
#include "server/net/client.h"

namespace mjpegd {

/// How this node shows itself to the others.
struct Credentials {
  std::string identity;
  std::string token;            ///< Empty if there is none.
  std::optional<TlsTrust> tls;  ///< Set if the nodes speak TLS.
};

struct NodeAnswer {
  HttpResponseHead head;
  /// Only its bytes and its buffer are set. Without a length, the body is still to be read.
  Packet body;

  [[nodiscard]] std::string_view text() const { return text_of(body.bytes); }
};

/// Requests to another node, over one connection. It belongs to the thread of its executor.
class NodeClient {
 public:
  static constexpr std::chrono::seconds kPatience{2};
  static constexpr std::chrono::seconds kLongestSilence{3};
  static constexpr std::size_t kMaxLine = 4096;

  /// What it receives counts against `memory`, unless that is null.
  NodeClient(const asio::any_io_executor& executor, const Node& node,
             std::shared_ptr<const Credentials> credentials, std::shared_ptr<MemoryBudget> memory);

  /// Connects if need be. After a failure, or once `patience` has passed, it is closed. `priority`
  /// is that of the memory for the answer.
  Task<Result<NodeAnswer>> ask(HttpRequest request, Priority priority,
                               std::chrono::seconds patience = kPatience);

  // These read a body that has no length. They fail if nothing comes for kLongestSilence.
  Task<Result<std::string>> read_line() { return client_.read_line(kMaxLine); }
  Task<Result<std::string>> read_text(std::size_t bytes);
  Task<Result<Packet>> read_packet(std::size_t bytes, Priority priority);

  /// Fails every wait, now and later.
  void close() { client_.close(); }

 private:
  Task<Result<NodeAnswer>> exchange(HttpRequest request, Priority priority);

  const Address address_;
  const std::shared_ptr<const Credentials> credentials_;
  BufferPool buffers_;
  Client client_;
};

/// What a node said in refusing a request.
Error refusal_in(const NodeAnswer& answer);

/// What each of two nodes says of the other if their protocols differ.
Error other_protocol_refusal();

}  // namespace mjpegd
