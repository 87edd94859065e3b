#include "server/daemon/daemon.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "backends/machine.h"
#include "server/config/flags.h"
#include "server/daemon/admin_token.h"
#include "server/daemon/configured_streams.h"
#include "server/daemon/mask_store.h"
#include "server/daemon/overview.h"
#include "server/http/protocol.h"
#include "server/log/log.h"
#include "server/net/event_loop.h"
#include "server/pictures/picture_tools.h"
#include "server/tcp/protocol.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kClusterDrain{2};

/// A buffer that has not been used for so long goes back to the system.
constexpr std::chrono::seconds kKeepIdleBuffers{3};
constexpr std::chrono::seconds kTrimHeapEvery{5};

/// The usual soft limit of 1024 descriptors is below our own on connections.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// To open a pipe would block the main thread until somebody writes to it.
Result<> check_rereadable(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    std::error_code missing;
    if (std::filesystem::is_other(file, missing))
      return errors::io("{} can be read only once, since it is no regular file", file);
  }
  return {};
}

std::vector<std::string> token_files(const Config& config) {
  std::vector<std::string> files;
  const auto add = [&](const TokenSecrets& secrets) {
    std::ranges::transform(secrets, std::back_inserter(files), &Secret::file);
  };
  add(config.tokens);
  for (const auto& [name, secrets] : config.stream_tokens) add(secrets);
  return files;
}

/// Reads all that the start would. It opens no port, source or output, and writes nothing.
Result<> check_only(const Config& config) {
  TRY(ConfiguredStreams::check(config));
  if (!config.tls_cert.empty()) {
    TRY(TlsIdentity().load(config.tls_cert, config.tls_key));
    if (const auto trust = TlsTrust::load(config.peers_ca, "--peers-ca");
        !config.peers.empty() && !trust)
      return trust.error();
  }
  const StateFolder state(config.state_dir, config.http);
  const auto kept = TRY(read_kept_masks(state));
  if (const auto token = read_kept_admin_token(state); !token && config.admin_token().empty())
    return token.error();
  std::ranges::for_each(config.warnings, log::warn);
  std::ranges::for_each(describe_streams(config, kept), log::info);
  log::info("the configuration is sound");
  return {};
}

/// What to open in a browser on this machine.
std::string url_of(std::string_view scheme, Address address, std::string_view path) {
  if (!address.path.empty()) return to_string(address);
  if (address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (address.host == "::") address.host = "::1";
  return fmt::format("{}://{}{}", scheme, to_string(address), path);
}

class Daemon {
 public:
  /// The back end wakes connections, so `loop` must outlive this.
  Daemon(const ServeCommand& command, Config config, EventLoop& loop,
         std::unique_ptr<Backend> backend)
      : command_(command),
        config_(std::move(config)),
        loop_(loop),
        engine_(std::move(backend), {config_.max_pixels, config_.backend.memory}, kPictureTools),
        state_(config_.state_dir, config_.http),
        hub_(engine_, config_.hub, [this] { mask_store_.notify(); }),
        masks_(hub_, config_.hub, [this] { mask_store_.notify(); }),
        mask_store_(masks_, state_),
        cluster_(hub_, tokens_,
                 {config_.peers, has_tls(), config_.peers_ca,
                  std::bind_front(&MaskKeeper::learn, &masks_)}),
        service_{hub_,
                 cluster_,
                 tokens_,
                 config_.cors_origins,
                 config_.allowed_hosts,
                 config_.connections.idle_timeout,
                 loop.counters(),
                 replies_,
                 *unread_packets_,
                 *patches_,
                 [this] { return streams_.outputs.statuses(); },
                 [this](const std::string& stream, const Trigger& trigger) {
                   return streams_.outputs.trigger(stream, trigger);
                 },
                 [this](const std::string& stream) { return streams_.sources.camera(stream); },
                 std::bind_front(&MaskStore::change, &mask_store_),
                 std::bind_front(&MaskKeeper::rules, &masks_),
                 [this](const std::string& stream) { return streams_.outputs.playback(stream); },
                 replay_threads_},
        streams_(hub_, masks_, tokens_, loop, service_) {
    config_.backend.memory->add(unread_packets_);
  }

  Result<> run() {
    for (const auto step :
         {&Daemon::load_certificate, &Daemon::load_cluster, &Daemon::start_serving}) {
      TRY((this->*step)());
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

  Result<> load_tokens() { return streams_.reread_tokens(); }

  Result<> load_certificate() {
    return has_tls() ? tls_.load(config_.tls_cert, config_.tls_key) : Result<>();
  }

  Result<> load_cluster() { return cluster_.load(config_.admin_token()); }

  /// The token that the daemon makes, unless the operator's takes its place.
  Result<> load_made_token() {
    MadeToken made = TRY(load_or_make_admin_token(state_));
    tokens_.use_made_admin_token(made.token);
    made_token_ = std::move(made);
    return {};
  }

  /// A log is read by more people than a terminal is, so it gets the token only as a last resort.
  void tell_addresses() const {
    const bool secure = has_tls();
    std::string dashboard = url_of(secure ? "https" : "http", http_, "/");
    if (made_token_ && (made_token_->not_kept || isatty(STDERR_FILENO) != 0))
      dashboard += fmt::format("{}#token={}", http_.path.empty() ? "" : " /", made_token_->token);
    if (made_token_ && made_token_->not_kept) {
      log::warn(
          "the admin token can't be kept ({}), so it lasts only for this run, as in {} ; give "
          "--state-dir a folder that can be written, or --admin-token",
          made_token_->not_kept->message, dashboard);
    } else if (made_token_) {
      log::info("the admin token is in {}", state_.path_of(kAdminTokenFile));
    }
    if (!config_.opens_tcp) return log::info("watch at {}", dashboard);
    log::info("publish to {}, watch at {}", url_of(secure ? "tls" : "tcp", tcp_, ""), dashboard);
  }

  Result<> load_configuration() {
    Config next = TRY(command_.reread());
    std::vector<std::string> files = token_files(next);
    files.push_back(next.source_ca);
    TRY(check_rereadable(files));
    next.max_pixels = config_.max_pixels;
    next.backend.memory = config_.backend.memory;
    const bool needs_made_token = next.admin_token().off && !made_token_;
    TRY(needs_made_token ? load_made_token() : Result<>());
    TRY(streams_.apply(next));
    cluster_.update_relays();

    if (!next.admin_token().empty()) made_token_.reset();
    if (needs_made_token) tell_addresses();
    std::ranges::for_each(next.warnings, log::warn);
    if (next.admin_token() != Secret()) config_.tokens[index_of(Right::admin)] = next.admin_token();
    for (const std::string& key : flag_keys()) {
      if (next.fixed[key] != config_.fixed[key])
        log::warn("{} has changed, and that takes a restart", key);
    }
    return {};
  }

  void tick() {
    const auto now = std::chrono::steady_clock::now();
    hub_.tick(now);
    streams_.tick(now);
    if (command_.on_tick) command_.on_tick(hub_);
    engine_.limits.memory->free_idle(now - kKeepIdleBuffers);
    if (now < trim_heap_at_) return;
    trim_heap_at_ = now + kTrimHeapEvery;
    malloc_trim(0);  // Otherwise the heap would stay as large as the most connections made it.
  }

  /// Each part is tried by itself, so that a fault in the file can't keep a new certificate out.
  void reload() {
    if (service_.draining) return;
    int tried = reload("the configuration", {command_.file}, &Daemon::load_configuration);
    tried += reload("the token files", token_files(streams_.applied()), &Daemon::load_tokens);
    tried +=
        reload("the certificate", {config_.tls_cert, config_.tls_key}, &Daemon::load_certificate);
    if (const Secret file = {.file = state_.path_of(kAdminTokenFile)};
        made_token_ && !made_token_->not_kept) {
      const Result<std::string> kept = file.read();
      if (!kept || *kept != made_token_->token)
        tried += reload("the admin token", {file.file}, &Daemon::load_made_token);
    }
    if (!config_.peers.empty())
      tried +=
          reload("the credentials for other nodes",
                 {config_.admin_token().text.empty() ? config_.admin_token().file : command_.file,
                  config_.peers_ca},
                 &Daemon::load_cluster);
    if (tried == 0)
      log::info(
          "there is nothing to reload: no configuration file, token file or certificate was given");
  }

  /// Gives 1 if any of the files is set, and else 0.
  int reload(std::string_view what, std::vector<std::string> files, Result<> (Daemon::*load)()) {
    std::erase(files, "");
    if (files.empty()) return 0;
    Result<> loaded = check_rereadable(files);
    if (loaded) loaded = (this->*load)();
    if (loaded) {
      log::info("reloaded {}", what);
      hub_.events().add({Event::kReloaded, "", fmt::format("reloaded {}", what)});
    } else {
      log::error("{}; what was loaded before still holds", loaded.error().message);
      // The fault may quote what not every viewer may see.
      hub_.events().add({Event::kReloadFailed, "",
                         fmt::format("{} could not be reloaded, and the log says why", what)});
    }
    return 1;
  }

  Result<> start_serving() {
    const auto secured = [this](Protocol protocol) {
      if (has_tls()) protocol.tls = &tls_;
      return protocol;
    };
    const auto http =
        TRY(listen_on(loop_, config_.http, secured(http_protocol(service_)), "--http"));
    if (config_.opens_tcp) {
      const auto tcp = TRY(listen_on(loop_, config_.tcp, secured(tcp_protocol(service_)), "--tcp"));
      tcp_ = tcp.address;
    }
    http_ = http.address;
    service_.http_is_local = http.loopback;

    // No connection is accepted yet, so the masks and tokens are in force before the first.
    TRY(state_.claim());
    const std::vector<StreamRules> kept = TRY(read_kept_masks(state_));
    mask_store_.start(kept);
    TRY(config_.admin_token().empty() ? load_made_token() : Result<>());
    TRY(streams_.apply(config_));
    log::info("mjpegd " MJPEGD_VERSION ", encoding on " + engine_.backend.status());
    std::ranges::for_each(describe_streams(config_, kept), log::info);
    tell_addresses();
    return {};
  }

  void drain() {
    service_.draining = true;
    log::info("stopping");
  }

  void stop() {
    streams_.sources.stop_all();
    hub_.close();
  }

  /// A thread that is stuck in a driver can't be joined, and all that matters is finished by now.
  void exit_if_stuck() {
    const auto deadline = std::chrono::steady_clock::now() + OutputSet::kStopTimeout;
    std::string_view left = streams_.wait_until(deadline);
    if (left.empty() && !cluster_.stop(deadline)) left = "the search for peers";
    if (!mask_store_.stop(deadline + kTick)) left = "the writing of masks";
    if (!replay_threads_.stop(deadline + kTick)) left = "the reading of a recording";
    if (left.empty()) return;
    log::warn("{} does not stop: leaving it behind", left);
    std::ignore = log::flush();
    std::_Exit(0);
  }

  const ServeCommand& command_;
  Config config_;  ///< As at the start, but for its admin token.
  EventLoop& loop_;
  Tokens tokens_;
  TlsIdentity tls_;
  ReplyCounters replies_;
  const std::shared_ptr<UnreadPackets> unread_packets_ = std::make_shared<UnreadPackets>();
  const std::shared_ptr<PatchStore> patches_ = PatchStore::make(config_.backend.memory);
  std::chrono::steady_clock::time_point trim_heap_at_;
  Engine engine_;
  StateFolder state_;
  std::optional<MadeToken> made_token_;  ///< It is set while the operator sets no admin token.
  Address http_;                         ///< This and the next are as they were bound.
  Address tcp_;
  Hub hub_;
  MaskKeeper masks_;
  MaskStore mask_store_;
  Cluster cluster_;
  ReplayThreads replay_threads_;
  Service service_;
  ConfiguredStreams streams_;
};

}  // namespace

Result<> run(const ServeCommand& command) {
  Config config = command.config;
  if (config.max_memory == 0) config.max_memory = default_max_memory(usable_memory());
  config.backend.memory = std::make_shared<MemoryBudget>(config.max_memory);
  if (command.check_only) return check_only(config);
  log::start_daemon_log(config.log_level, config.log_format);
  std::ranges::for_each(config.warnings, log::warn);
  raise_descriptor_limit();

  ConnectionLimits limits = config.connections;
  if (limits.threads == 0) limits.threads = usable_cpus();
  limits.drain = config.drain.value_or(config.peers.empty() ? limits.drain : kClusterDrain);
  EventLoop loop(limits);
  BackendOptions workers = config.backend;
  workers.tell = log::info;
  std::unique_ptr<Backend> backend = TRY(make_backend(workers));
  return Daemon(command, config, loop, std::move(backend)).run();
}

}  // namespace mjpegd
