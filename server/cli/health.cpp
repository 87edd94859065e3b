#include <fmt/core.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <cstdio>

#include "server/cli/commands.h"
#include "server/net/client.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kProbePatience{3};

/// A daemon that listens everywhere is asked on loopback.
Address reachable(Address address) {
  if (address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (address.host == "::") address.host = "::1";
  return address;
}

Task<Result<HttpResponseHead>> ask_healthz(Client& client) {
  client.limit_time(kProbePatience);
  const HttpRequest request{.target = "/healthz", .headers = {{"Connection", "close"}}};
  Result<HttpResponseHead> answer = co_await client.request(request);
  client.close();
  co_return answer;
}

}  // namespace

Result<> run(const HealthCommand& command) {
  Client::Server server = {reachable(command.http)};
  if (command.tls) server.tls = TlsTrust::anyone();
  const std::string url =
      fmt::format("{}://{}/healthz", command.tls ? "https" : "http", to_string(server.address));

  asio::io_context context(1);
  Client client(context.get_executor(), server);
  auto asked = asio::co_spawn(context, ask_healthz(client), asio::use_future);
  context.run();
  const Result<HttpResponseHead> answer = asked.get();
  if (!answer) {
    return Error{Error::Code::io,
                 fmt::format("can't ask {}: {}; is `mjpegd serve` running, with the same --http "
                             "and --tls-cert?",
                             url, answer.error().message)};
  }
  if (answer->status != 200) {
    return Error{Error::Code::unavailable,
                 fmt::format("{} answers {}: check --http and --tls-cert, and see the daemon's log",
                             url, answer->status)};
  }
  std::puts("healthy");
  return {};
}

}  // namespace mjpegd
