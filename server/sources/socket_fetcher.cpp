
#include <utility>

#include "server/log/errors.h"
#include "server/modules/modules.h"
#include "server/sources/dialer.h"
#include "server/sources/fetcher.h"

namespace mjpegd {
namespace {

class SocketFetcher final : public Fetcher {
 public:
  SocketFetcher(HttpUrl server, const SourceRequest& request)
      : server_(std::move(server)), stop_(request.stop), dialer_(request) {}

  Result<Answer> fetch(const Ask& ask) override {
    std::unique_ptr<ServerInput> input =
        TRY(server_.tls ? dialer_.connect(server_, ask.patience) : connect_directly(ask.patience));
    return Answer{.body = std::move(input)};
  }

 private:
  /// A proxy carries only HTTP and TLS.
  Result<std::unique_ptr<ServerInput>> connect_directly(std::chrono::seconds patience) {
    auto input = std::make_unique<ServerInput>(Client::Server{server_.address}, patience, stop_);
    TRY(input->connect());
    return input;
  }

  const HttpUrl server_;
  const StopFlag& stop_;
  Dialer dialer_;
};

Result<HttpUrl> parse_socket_url(const Locator& location) {
  const std::string& url = location.in_full();
  if (!location.is_url()) {
    const Address address = TRY(parse_address(url));
    return HttpUrl{.address = address};
  }
  const std::string scheme = location.scheme();
  Result<HttpUrl> server =
      parse_http_url((scheme == "tls" ? "https" : "http") + url.substr(scheme.size()));
  if (server) return server;
  return errors::bad_option("that is no URL such as {}://HOST:PORT", scheme);
}

}  // namespace

bool has_ffmpeg_options(const Locator& socket) {
  return (socket.scheme() == "tcp" || socket.scheme() == "tls") &&
         socket.in_full().find('?') != std::string::npos;
}

Result<std::shared_ptr<Fetcher>> make_socket_fetcher(const SourceRequest& request) {
  if (has_ffmpeg_options(request.location)) {
    const Result<const FfmpegModule*> ffmpeg = load_ffmpeg("a socket's URL with a query");
    return ffmpeg ? (*ffmpeg)->make_socket_fetcher(request) : ffmpeg.error();
  }
  const HttpUrl server = TRY(parse_socket_url(request.location));
  return {std::make_shared<SocketFetcher>(server, request)};
}

}  // namespace mjpegd
