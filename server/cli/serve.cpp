#include <sys/resource.h>

#include <cstdlib>
#include <list>

#include "server/cli/commands.h"
#include "server/http/protocol.h"
#include "server/log.h"
#include "server/stream/feeder.h"
#include "server/tcp/protocol.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kSourceStopTimeout{2};

/// The usual soft limit of 1024 descriptors is below our own on connections.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Result<Address> open_port(EventLoop& loop, const Address& address, Protocol protocol,
                          std::string_view flag) {
  Result<Address> bound = loop.listen(address, std::move(protocol));
  if (bound) return bound;
  return Error{Error::Code::io, concat(bound.error().message, "; choose another with ", flag)};
}

/// Without a `location`, the source is the demo.
Result<> start_source(std::list<Feeder>& feeders, Hub& hub, const std::string& name,
                      const std::optional<std::string>& location) {
  const Result<Options> options = hub.options_for(name, {});
  if (!options) return options.error();
  auto publisher = hub.claim(
      name, {Producer::Kind::resident, location.value_or("the built-in picture"), options->output});
  if (!publisher) return publisher.error();
  const auto open = [location, input = options->input](const StopFlag& stop) {
    return location ? open_source(*location, input, stop) : make_demo_source();
  };
  feeders.emplace_back(name, open, std::move(*publisher));
  return {};
}

Result<> start_sources(std::list<Feeder>& feeders, Hub& hub, const ServeCommand& command) {
  for (const auto& [name, location] : command.sources) {
    if (Result<> started = start_source(feeders, hub, name, location); !started) return started;
  }
  return command.demo ? start_source(feeders, hub, "demo", std::nullopt) : Result<>();
}

/// A thread that is stuck in a driver can't be joined, and all that matters is finished by now.
void exit_if_stuck(const std::list<Feeder>& feeders) {
  const auto deadline = std::chrono::steady_clock::now() + kSourceStopTimeout;
  for (const Feeder& feeder : feeders) {
    if (feeder.wait_until(deadline)) continue;
    log::warn("a source does not stop: leaving it behind");
    std::_Exit(0);
  }
}

}  // namespace

Result<> run(const ServeCommand& command) {
  log::start_daemon_log(command.log_level);
  raise_descriptor_limit();

  EventLoop loop(command.limits);  // The back end wakes its connections, so it must go last.
  const Result<std::unique_ptr<Backend>> backend = make_backend(command.backend);
  if (!backend) return backend.error();
  Hub hub(**backend, command.hub);

  const Result<Address> http = open_port(loop, command.http, http_protocol(hub), "--http");
  if (!http) return http.error();
  const Result<Address> tcp = open_port(loop, command.tcp, tcp_protocol(hub), "--tcp");
  if (!tcp) return tcp.error();
  log::info(concat("mjpegd " MJPEGD_VERSION ", encoding on ", (*backend)->status()));
  log::info(
      concat("publish to tcp://", to_string(*tcp), ", watch at http://", to_string(*http), "/"));

  std::list<Feeder> feeders;
  if (Result<> started = start_sources(feeders, hub, command); !started) return started;

  const auto stop = [&] {
    log::info("stopping");
    for (Feeder& feeder : feeders) feeder.request_stop();
    hub.close();
  };
  loop.run({.tick = [&hub] { hub.sweep(); }, .stop = stop});
  exit_if_stuck(feeders);
  return {};
}

}  // namespace mjpegd
