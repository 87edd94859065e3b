#include <sys/resource.h>

#include <fmt/core.h>
#include <cstdlib>
#include <list>

#include "server/cli/commands.h"
#include "server/http/protocol.h"
#include "server/log/log.h"
#include "server/net/event_loop.h"
#include "server/stream/feeder.h"
#include "server/tcp/protocol.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kThreadStopTimeout{2};
constexpr std::chrono::seconds kClusterDrain{2};

/// The usual soft limit of 1024 descriptors is below our own on connections.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Daemon {
 public:
  /// The back end wakes connections, so `loop` must outlive this.
  Daemon(const Config& config, EventLoop& loop, std::unique_ptr<Backend> backend)
      : config_(config),
        loop_(loop),
        engine_(std::move(backend), {config.max_pixels, config.backend.memory}),
        hub_(engine_, config.hub),
        cluster_(hub_, {config.peers, config.admin_token(), has_tls(), config.peers_ca}),
        service_{hub_,    cluster_, tokens_, config.cors_origins, [&loop] { return loop.counts(); },
                 outputs_} {}

  Result<> run() {
    for (const auto step : {&Daemon::load_tokens, &Daemon::load_certificate, &Daemon::load_cluster,
                            &Daemon::open_ports, &Daemon::start_outputs, &Daemon::start_sources}) {
      if (Result<> done = (this->*step)(); !done) return done;
    }
    cluster_.start();
    loop_.run({.tick = [this] { hub_.tick(); },
               .reload = [this] { reload(); },
               .drain = [this] { drain(); },
               .stop = [this] { stop(); }});
    exit_if_stuck();
    return {};
  }

 private:
  [[nodiscard]] bool has_tls() const { return !config_.tls_cert.empty(); }

  Result<> load_tokens() { return tokens_.load(config_.tokens); }
  Result<> load_certificate() {
    return has_tls() ? tls_.load(config_.tls_cert, config_.tls_key) : Result<>();
  }

  Result<> load_cluster() { return cluster_.load(); }

  void reload() {
    bool whole = true;
    for (const Result<>& loaded : {load_tokens(), load_certificate(), load_cluster()}) {
      if (!loaded)
        log::error(fmt::format("{}; what was loaded before still holds", loaded.error().message));
      whole = whole && loaded;
    }
    if (whole) log::info("reloaded the tokens and the certificate");
  }

  /// `open_to` is what anyone who reaches the port may do, if anything.
  Result<Address> open_port(const Address& address, Protocol protocol, std::string_view flag,
                            std::string_view open_to) {
    const Result<EventLoop::Bound> bound = loop_.listen(address, std::move(protocol));
    if (!bound)
      return Error{Error::Code::io,
                   fmt::format("{}; choose another with {}", bound.error().message, flag)};
    if (!bound->loopback && !open_to.empty()) {
      log::warn(fmt::format("{} is open to the network, and with no token anyone there may {}",
                            to_string(bound->address), open_to));
    }
    return bound->address;
  }

  Result<> open_ports() {
    const std::string publish =
        tokens_.guards(Right::publish) ? "" : "publish (see --publish-token)";
    const std::string watch = tokens_.guards(Right::view) ? "" : "watch (see --view-token)";
    const auto secured = [this](Protocol protocol) {
      if (has_tls()) protocol.tls = &tls_;
      return protocol;
    };
    const Result<Address> http = open_port(
        config_.http, secured(http_protocol(service_)), "--http",
        fmt::format("{}{}{}", watch, watch.empty() || publish.empty() ? "" : " and ", publish));
    if (!http) return http.error();
    const Result<Address> tcp =
        open_port(config_.tcp, secured(tcp_protocol(service_)), "--tcp", publish);
    if (!tcp) return tcp.error();
    for (const auto& [name, address] : config_.listens) {
      const Result<Address> own = open_port(address, listen_protocol(service_, name), "--listen",
                                            fmt::format("publish as {}", name));
      if (!own) return own.error();
      if (Result<> declared = hub_.declare(name); !declared) return declared;
      log::info(fmt::format("stream {}: listening on {}", name, to_string(*own)));
    }
    log::info(
        fmt::format("{}{}", "mjpegd " MJPEGD_VERSION ", encoding on ", engine_.backend->status()));
    log::info(fmt::format("publish to {}{}, watch at {}{}/", has_tls() ? "tls://" : "tcp://",
                          to_string(*tcp), has_tls() ? "https://" : "http://", to_string(*http)));
    return {};
  }

  Result<> start_outputs() {
    for (const auto& [name, urls] : config_.outputs) {
      if (Result<> declared = hub_.declare(name); !declared) return declared;
      for (const std::string& url : urls) outputs_.emplace_back(hub_, name, url, config_.recording);
    }
    return {};
  }

  Result<> start_sources() {
    for (const auto& [name, location] : config_.sources) {
      if (Result<> started = start_source(name, location); !started) return started;
    }
    return config_.demo ? start_source("demo", std::nullopt) : Result<>();
  }

  /// Without a `location`, the source is the demo.
  Result<> start_source(const std::string& name, const std::optional<std::string>& location) {
    const Result<Options> options = hub_.options_for(name, {});
    if (!options) return options.error();
    const auto stop = std::make_shared<StopFlag>(false);
    auto publisher = hub_.claim(
        name, {Producer::Kind::resident, location ? redact(*location) : "the built-in picture",
               options->output, [stop](const Error& /*reason*/) { *stop = true; }});
    if (!publisher) return publisher.error();
    const auto open = [location, input = options->input](const StopFlag& stopped) {
      return location ? open_source(*location, input, stopped) : make_demo_source();
    };
    feeders_.emplace_back(name, open, std::move(*publisher), stop);
    return {};
  }

  void drain() {
    service_.draining = true;
    log::info("stopping");
  }

  void stop() {
    for (Feeder& feeder : feeders_) feeder.request_stop();
    hub_.close();
  }

  /// A thread that is stuck in a driver can't be joined, and all that matters is finished by now.
  void exit_if_stuck() {
    const auto deadline = std::chrono::steady_clock::now() + kThreadStopTimeout;
    for (Output& output : outputs_) {
      if (!output.wait_until(deadline - kTick)) output.request_stop();
    }
    const auto stuck = [&](const auto& thread) { return !thread.wait_until(deadline); };
    const std::string_view left = std::ranges::any_of(feeders_, stuck)   ? "a source"
                                  : std::ranges::any_of(outputs_, stuck) ? "an output"
                                  : !cluster_.stop(deadline)             ? "the search for peers"
                                                                         : "";
    if (left.empty()) return;
    log::warn(fmt::format("{} does not stop: leaving it behind", left));
    log::flush();
    std::_Exit(0);
  }

  const Config& config_;
  EventLoop& loop_;
  Tokens tokens_;
  TlsIdentity tls_;
  Engine engine_;
  Hub hub_;
  Cluster cluster_;
  std::list<Output> outputs_;
  std::list<Feeder> feeders_;
  Service service_;
};

}  // namespace

Result<> run(const ServeCommand& command) {
  Config config = command.config;
  config.backend.memory = std::make_shared<MemoryBudget>(config.max_memory);
  log::start_daemon_log(config.log_level, config.log_format);
  std::ranges::for_each(config.warnings, log::warn);
  raise_descriptor_limit();

  ConnectionLimits limits = config.connections;
  if (limits.threads == 0) limits.threads = usable_cpus();
  limits.drain = config.drain.value_or(config.peers.empty() ? limits.drain : kClusterDrain);
  EventLoop loop(limits);
  Result<std::unique_ptr<Backend>> backend = make_backend(config.backend);
  if (!backend) return backend.error();
  return Daemon(config, loop, std::move(*backend)).run();
}

}  // namespace mjpegd
