#include <malloc.h>
#include <sys/resource.h>

#include <fmt/core.h>
#include <cstdlib>
#include <filesystem>
#include <list>

#include "backends/machine.h"
#include "server/cli/commands.h"
#include "server/http/protocol.h"
#include "server/log/log.h"
#include "server/media/picture_tools.h"
#include "server/net/event_loop.h"
#include "server/sources/player.h"
#include "server/tcp/protocol.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kThreadStopTimeout{2};
constexpr std::chrono::seconds kClusterDrain{2};

/// A buffer that has not been used for so long goes back to the system.
constexpr std::chrono::seconds kKeepIdleBuffers{3};
constexpr std::chrono::seconds kTrimHeapEvery{5};
/// Of the card, for a source that has never given a picture.
constexpr Size kUnknownSourceSize = {640, 480};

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
        engine_(std::move(backend), {config.max_pixels, config.backend.memory}, kPictureTools),
        hub_(engine_, config.hub),
        cluster_(hub_, {config.peers, config.admin_token(), has_tls(), config.peers_ca}),
        service_{hub_,
                 cluster_,
                 tokens_,
                 config.cors_origins,
                 config.connections.idle_timeout,
                 loop.counters(),
                 replies_,
                 *unread_packets_,
                 outputs_,
                 cameras_} {
    config.backend.memory->add(unread_packets_);
  }

  Result<> run() {
    for (const auto step : {&Daemon::load_tokens, &Daemon::load_certificate, &Daemon::load_cluster,
                            &Daemon::open_ports, &Daemon::start_outputs, &Daemon::start_sources}) {
      if (Result<> done = (this->*step)(); !done) return done;
    }
    cluster_.start();
    loop_.run({.tick = [this] { tick(); },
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

  void tick() {
    const auto now = std::chrono::steady_clock::now();
    hub_.tick(now);
    engine_.limits.memory->free_idle(now - kKeepIdleBuffers);
    if (now < trim_heap_at_) return;
    trim_heap_at_ = now + kTrimHeapEvery;
    malloc_trim(0);  // Or the heap would stay as large as the most connections made it.
  }

  void reload() {
    std::vector<std::string> token_files;
    for (const Secret& token : config_.tokens) token_files.push_back(token.file);
    const bool peers = !config_.peers.empty();
    const int tried =
        reload("the token files", token_files, &Daemon::load_tokens) +
        reload("the certificate", {config_.tls_cert, config_.tls_key}, &Daemon::load_certificate) +
        reload("the credentials for other nodes",
               {peers ? config_.admin_token().file : "", peers ? config_.peers_ca : ""},
               &Daemon::load_cluster);
    if (tried == 0) log::info("there is nothing to reload: no token file or certificate was given");
  }

  /// Gives 1 if any of the files is set, and else 0.
  int reload(std::string_view what, std::vector<std::string> files, Result<> (Daemon::*load)()) {
    std::erase(files, "");
    if (files.empty()) return 0;
    // To open a pipe would block this thread until somebody writes to it.
    const auto is_pipe = [](const std::string& file) {
      std::error_code missing;
      return std::filesystem::is_other(file, missing);
    };
    const auto pipe = std::ranges::find_if(files, is_pipe);
    const Result<> loaded =
        pipe == files.end()
            ? (this->*load)()
            : Error{Error::Code::io,
                    fmt::format("{} can be read only once, since it is no regular file", *pipe)};
    loaded
        ? log::info(fmt::format("reloaded {}", what))
        : log::error(fmt::format("{}; what was loaded before still holds", loaded.error().message));
    return 1;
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
        fmt::format("{}{}", "mjpegd " MJPEGD_VERSION ", encoding on ", engine_.backend.status()));
    const auto url = [](std::string_view scheme, const Address& address, std::string_view path) {
      return address.path.empty() ? fmt::format("{}://{}{}", scheme, to_string(address), path)
                                  : to_string(address);
    };
    log::info(fmt::format("publish to {}, watch at {}", url(has_tls() ? "tls" : "tcp", *tcp, ""),
                          url(has_tls() ? "https" : "http", *http, "/")));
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
      const auto given = config_.controls.find(name);
      // A link that is missing now may lead to a camera later.
      if (is_camera(location) || (location.starts_with("/dev/") && !is_file(location)))
        cameras_[name] = std::make_shared<v4l2::CameraControls>(
            name, given == config_.controls.end() ? Fields() : given->second);
    }
    for (const auto& [name, controls] : config_.controls) {
      if (!cameras_.contains(name))
        return Error{Error::Code::bad_option,
                     fmt::format("stream {0} has controls and no V4L2 camera: give one, as in "
                                 "--source {0}=/dev/video0",
                                 name)};
    }
    if (const auto trust = source_trust(config_.source_ca); !trust) return trust.error();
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
    const Producer producer = {.kind = Producer::Kind::resident,
                               .origin = location ? redact(*location) : "the built-in picture",
                               .recipe = options->output,
                               .dismiss = [stop](const Error& /*reason*/) { *stop = true; },
                               .card_size = options->input.size.value_or(kUnknownSourceSize)};
    auto publisher = hub_.claim(name, producer);
    if (!publisher) return publisher.error();
    const SourceRequest request = {.location = location.value_or(""),
                                   .options = options->input,
                                   .stop = *stop,
                                   .limits = engine_.limits,
                                   .authorities = config_.source_ca,
                                   .controls = cameras_.contains(name) ? cameras_[name] : nullptr};
    players_.emplace_back(
        engine_, SourcePlayer::Setup{name, location ? open_source : open_demo, request, stop},
        std::move(*publisher));
    return {};
  }

  void drain() {
    service_.draining = true;
    log::info("stopping");
  }

  void stop() {
    for (SourcePlayer& player : players_) player.request_stop();
    hub_.close();
  }

  /// A thread that is stuck in a driver can't be joined, and all that matters is finished by now.
  void exit_if_stuck() {
    const auto deadline = std::chrono::steady_clock::now() + kThreadStopTimeout;
    for (Output& output : outputs_) {
      if (!output.wait_until(deadline - kTick)) output.give_up();
    }
    const auto stuck = [&](const auto& thread) { return !thread.wait_until(deadline); };
    const std::string_view left = std::ranges::any_of(players_, stuck)   ? "a source"
                                  : std::ranges::any_of(outputs_, stuck) ? "an output"
                                  : !cluster_.stop(deadline)             ? "the search for peers"
                                                                         : "";
    if (left.empty()) return;
    log::warn(fmt::format("{} does not stop: leaving it behind", left));
    std::ignore = log::flush();
    std::_Exit(0);
  }

  const Config& config_;
  EventLoop& loop_;
  Tokens tokens_;
  TlsIdentity tls_;
  ReplyCounters replies_;
  const std::shared_ptr<UnreadPackets> unread_packets_ = std::make_shared<UnreadPackets>();
  std::chrono::steady_clock::time_point trim_heap_at_;
  Engine engine_;
  Hub hub_;
  Cluster cluster_;
  std::list<Output> outputs_;
  std::map<std::string, std::shared_ptr<v4l2::CameraControls>> cameras_;
  std::list<SourcePlayer> players_;
  Service service_;
};

}  // namespace

Result<> run(const ServeCommand& command) {
  Config config = command.config;
  if (config.max_memory == 0) config.max_memory = default_max_memory(usable_memory());
  config.backend.memory = std::make_shared<MemoryBudget>(config.max_memory);
  log::start_daemon_log(config.log_level, config.log_format);
  std::ranges::for_each(config.warnings, log::warn);
  raise_descriptor_limit();

  ConnectionLimits limits = config.connections;
  if (limits.threads == 0) limits.threads = usable_cpus();
  limits.drain = config.drain.value_or(config.peers.empty() ? limits.drain : kClusterDrain);
  EventLoop loop(limits);
  BackendOptions workers = config.backend;
  workers.tell = log::info;
  Result<std::unique_ptr<Backend>> backend = make_backend(workers);
  if (!backend) return backend.error();
  return Daemon(config, loop, std::move(*backend)).run();
}

}  // namespace mjpegd
