#include <utility>

#include "server/sources/dialer.h"
#include "server/sources/fetcher.h"

namespace mjpegd {
namespace {

class TlsFetcher final : public Fetcher {
 public:
  TlsFetcher(HttpUrl server, const SourceRequest& request)
      : server_(std::move(server)), dialer_(request) {}

  Result<Answer> fetch(const Ask& ask) override {
    Result<std::unique_ptr<ServerInput>> input = dialer_.connect(server_, ask.patience);
    if (!input) return input.error();
    return Answer{.body = std::move(*input)};
  }

 private:
  const HttpUrl server_;
  Dialer dialer_;
};

}  // namespace

Result<std::shared_ptr<Fetcher>> make_tls_fetcher(const SourceRequest& request) {
  const std::string& url = request.location.in_full();
  const Result<HttpUrl> server = parse_http_url("https" + url.substr(url.find(':')));
  if (!server) return Error{Error::Code::bad_option, "that is no URL such as tls://HOST:PORT"};
  return {std::make_shared<TlsFetcher>(*server, request)};
}

}  // namespace mjpegd
