#include <cstdio>

#include "server/cli/commands.h"
#include "server/log/errors.h"
#include "server/sources/dialer.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kProbePatience{3};

/// A daemon that listens everywhere is asked on loopback.
Address reachable(Address address) {
  if (address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (address.host == "::") address.host = "::1";
  return address;
}

}  // namespace

Result<> run(const HealthCommand& command) {
  Client::Server server = {reachable(command.http)};
  if (command.tls) server.tls = TlsTrust::anyone();
  const std::string url =
      fmt::format("{}://{}/healthz", command.tls ? "https" : "http", to_string(server.address));

  const StopFlag never(false);
  const Result<HttpResponseHead> answer =
      ServerInput(server, kProbePatience, never)
          .ask({.target = "/healthz", .headers = {{"Connection", "close"}}});
  if (!answer) {
    return errors::io(
        "can't ask {}: {}; is `mjpegd serve` running, with the same --http and --tls-cert?", url,
        answer.error().message);
  }
  if (answer->status != 200) {
    return errors::unavailable(
        "{} answers {}: check --http and --tls-cert, and see the daemon's log", url,
        answer->status);
  }
  std::puts("healthy");
  return {};
}

}  // namespace mjpegd
