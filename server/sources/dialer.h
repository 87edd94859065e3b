#pragma once

#include <boost/asio/io_context.hpp>
#include <chrono>
#include <memory>
#include <optional>

#include "server/files/byte_input.h"
#include "server/net/client.h"
#include "server/net/url.h"
#include "server/security/http_login.h"
#include "server/sources/source.h"

namespace mjpegd {

/// One connection to a source's server, whose calls block the caller's thread.
class ServerInput final : public ByteInput {
 public:
  /// `patience` is the limit of each call.
  ServerInput(Client::Server server, std::chrono::seconds patience, const StopFlag& stop)
      : client_(context_.get_executor(), std::move(server)), patience_(patience), stop_(stop) {}

  Result<> connect();
  Result<HttpResponseHead> open_tunnel(const Fields& headers);
  Result<HttpResponseHead> ask(const HttpRequest& request);

  /// As in Fetcher::Answer.
  void end_at_silence(std::optional<std::chrono::milliseconds> limit) { last_silence_ = limit; }

  [[nodiscard]] bool finite() const override { return finite_; }

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override;

  template <class T>
  Result<T> await(Task<Result<T>> task);

  asio::io_context context_{1};
  Client client_;
  const std::chrono::seconds patience_;
  const StopFlag& stop_;
  bool finite_ = false;
  std::optional<std::chrono::milliseconds> last_silence_;
  bool fell_silent_ = false;
};

/// Makes a source's connections. It verifies those in TLS, and goes through the proxy that the
/// variables `http_proxy` and `no_proxy` choose.
class Dialer {
 public:
  struct Reply {
    std::unique_ptr<ServerInput> body;
    HttpResponseHead head;
  };

  explicit Dialer(SourceRequest request);

  Result<std::unique_ptr<ServerInput>> connect(const HttpUrl& url, std::chrono::seconds patience);

  /// One GET, on a connection of its own.
  Result<Reply> get(const HttpUrl& url, const Fields& headers, std::chrono::seconds patience);

 private:
  [[nodiscard]] bool is_proxied(const HttpUrl& url) const;
  Fields proxy_headers(std::string_view method, std::string_view target);
  Result<> take_proxy_refusal(const HttpResponseHead& head, bool again);
  [[nodiscard]] Error proxy_failure(const Error& error) const;

  const SourceRequest request_;
  std::optional<TlsTrust> trust_;  ///< It is loaded when needed, since that takes a while.
  std::optional<HttpUrl> proxy_;
  HttpLogin proxy_login_;
};

}  // namespace mjpegd
