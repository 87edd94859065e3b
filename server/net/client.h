#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "encoder/base/text.h"
#include "proto/address.h"
#include "proto/read_space.h"
#include "server/net/task.h"
#include "server/security/tls.h"

namespace mjpegd {

struct HttpRequest {
  std::string method = "GET";
  std::string target;  ///< Escaped. It is in origin form, unless a proxy reads it.
  Fields headers;
  std::string body;
  /// An answer with no status line counts as 200, and its head may be cut short or missing.
  bool to_camera = false;
};

struct HttpResponseHead {
  int status = 0;
  Fields headers;  ///< Their names are in lower case.
  std::optional<std::size_t> content_length;
  bool chunked = false;
  std::string content_type;  ///< In lower case.
};

/// The program's one outgoing connection: TCP or a Unix socket, with or without TLS, for HTTP or
/// for lines and bytes. It belongs to the thread of its executor, where one read and one write may
/// be under way at a time. An error's message says only what went wrong, and the caller says with
/// whom.
class Client : NoCopy {
 public:
  struct Server {
    Address address;
    std::optional<TlsTrust> tls;
    std::string tls_name;  ///< What its certificate must name, if that is not the address's host.
    std::optional<Address> proxy;  ///< It is connected to in place of the address.
  };

  Client(const asio::any_io_executor& executor, Server server);
  ~Client();

  // Each of these replaces the limit before it. The client is closed when its limit passes.
  void limit_time(std::chrono::seconds from_now);
  void limit_silence(std::chrono::seconds without_progress);
  void lift_limit();

  /// Does nothing if it is connected.
  Task<Result<>> connect();

  /// Asks the proxy for a way through to a server that speaks TLS. If the answer's status is 200,
  /// all that follows goes to the server.
  Task<Result<HttpResponseHead>> open_tunnel(Fields headers);

  /// Connects if need be, and leaves the response's body to be read.
  Task<Result<HttpResponseHead>> request(HttpRequest request);

  /// Reads some of the response's body, or of all that the server sends if no request was made. It
  /// gives 0 at the end.
  Task<Result<std::size_t>> read_body(ReadSpace space);

  /// Gives a line with its line feed, which must come within `limit` bytes.
  Task<Result<std::string>> read_line(std::size_t limit);
  /// Fills all of `space`.
  Task<Result<>> read(std::span<std::uint8_t> space);

  Task<Result<>> write(std::span<const std::uint8_t> bytes);

  /// Fails every wait, now and later.
  void close();

 private:
  class State;

  Result<> start_tls();
  Task<Result<HttpResponseHead>> exchange(HttpRequest request, std::string host);
  Task<Result<HttpResponseHead>> read_response_head(bool from_camera);
  Task<Result<int>> read_status(bool from_camera);
  Task<Result<std::string_view>> peek(std::size_t count);

  const Server server_;
  std::shared_ptr<State> state_;  ///< Shared with the timer of its limit.
};

}  // namespace mjpegd
