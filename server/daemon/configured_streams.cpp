#include "server/daemon/configured_streams.h"

#include "server/daemon/protections.h"
#include "server/log/log.h"
#include "server/modules/modules.h"
#include "server/tcp/protocol.h"

namespace mjpegd {
namespace {

/// So many threads that a reload has ended may still be stuck in a driver or on a disk.
constexpr std::size_t kMostStuck = 256;
/// So many names may still have the tokens or the mask of a table that has been removed.
constexpr std::size_t kMostKeptNames = 4096;

bool has_producer(const Config& config, const std::string& name) {
  return config.sources.contains(name) || config.listens.contains(name) ||
         (config.demo && name == "demo");
}

/// Whether the stream is there even after DELETE. One with only a source is not.
bool starts_afresh(const Config& config, const std::string& name) {
  return config.listens.contains(name) || config.outputs.contains(name);
}

/// Port 0 stands for any that is free.
Result<> check_ports(const Config& config) {
  std::vector<Address> taken = {config.http};
  if (config.opens_tcp) taken.push_back(config.tcp);
  for (const auto& [name, address] : config.listens) {
    if ((address.port != 0 || !address.path.empty()) && std::ranges::count(taken, address) > 0)
      return config.fault(
          "listen", name,
          fmt::format("{} is given twice: give each port its own number", to_string(address)));
    taken.push_back(address);
  }
  return {};
}

/// The streams that have a source, a port or an output.
std::set<std::string> declared_by(const Config& config) {
  std::set<std::string> names;
  std::ranges::copy_if(config.hub.configured, std::inserter(names, names.end()),
                       [&](const std::string& name) {
                         return has_producer(config, name) || config.outputs.contains(name);
                       });
  return names;
}

/// Loads the modules that the back end, the keys and the outputs need.
Result<> load_modules(const Config& config) {
  if (const Result<> loaded = check_backend_module(config.backend.name); !loaded)
    return config.fault("backend", "", loaded.error().message);
  TRY(check_modules(config.hub.options_of("").output));
  for (const auto& [name, options] : config.hub.named) {
    if (const Result<> loaded = check_modules(config.hub.options_of(name).output); !loaded)
      return config.fault("set", name, loaded.error().message);
  }
  for (const auto& [name, targets] : config.outputs) {
    for (const OutputTarget& target : targets) {
      Result<> loaded = check_modules(target.keys.over(Recipe()));
      if (loaded) loaded = check_sink_module(target.url);
      if (!loaded) return config.fault(target.url.in_full(), name, loaded.error().message);
    }
  }
  return {};
}

}  // namespace

Result<EventLoop::Bound> listen_on(EventLoop& loop, const Address& address, Protocol protocol,
                                   std::string_view flag) {
  Result<EventLoop::Bound> bound = loop.listen(address, std::move(protocol));
  if (bound) return bound;
  return errors::io("{}; choose another with {}", bound.error().message, flag);
}

Result<Tokens::Loaded> ConfiguredStreams::check(const Config& config, const Config& running) {
  for (const auto check : {SourceSet::check, load_modules, check_ports}) TRY(check(config));
  if (declared_by(config).size() > config.hub.max_streams)
    return config.fault(
        "max_streams", "",
        fmt::format("there are more streams than the limit of {} streams: raise --max-streams",
                    config.hub.max_streams));
  for (const Output::Setup& output : OutputSet::named_in(config, running)) {
    if (const Result<> writable = Output::check_writable(output); !writable)
      return config.fault(output.target.url.in_full(), output.stream, writable.error().message);
  }
  return read_tokens(config);
}

Result<> ConfiguredStreams::apply(const Config& config) {
  const Tokens::Loaded tokens = TRY(check(config, applied_));
  if (sources.reap(Clock::now()) + outputs.retired() > kMostStuck)
    return errors::unavailable(
        "too many sources and outputs of earlier reloads have not ended: restart the daemon");
  if (std::max(tokens_.guarded_streams().size(), applied_.hub.named.size()) >
      applied_.hub.configured.size() + kMostKeptNames)
    return errors::unavailable(
        "too many streams with tokens or masks have been removed: restart the daemon");
  const std::set<std::string> declared = declared_by(config);
  // A stream whose producer comes by itself stays when its keys or its outputs leave the file.
  std::set<std::string> leaving = declared_by(applied_);
  std::erase_if(leaving, [&](const std::string& name) {
    return declared.contains(name) || !has_producer(applied_, name);
  });
  TRY(hub_.has_room_for(declared, leaving));
  for (const Output::Setup& output : OutputSet::named_in(config, applied_))
    TRY(Output::check_unlocked(output));
  TRY(move_ports(config));

  outputs.allow_playback(config.playback);
  outputs.retire(OutputSet::named_in(config));
  for (const std::string& name : declared_by(applied_)) {
    if (!starts_afresh(config, name)) hub_.undeclare(name);
  }
  for (const std::string& name : leaving) {
    if (hub_.remove(name, "it has left the configuration")) log::info("stream {}: removed", name);
  }
  sources.retire(SourceSet::named_in(config));
  // Where a token takes a mask's place, or a mask a token's, the new one comes before the old goes.
  tokens_.use(tokens);
  HubConfig options = with_kept_masks(applied_.hub, config);
  masks_.configure(options);
  retire_tokens(config, tokens_, hub_);
  tokens_.open_to_anyone(config.anyone);
  applied_ = config;
  applied_.hub = std::move(options);

  for (const std::string& name : declared) {
    if (const Result<> room = starts_afresh(config, name) ? hub_.declare(name) : Result<>(); !room)
      log::error("stream {}: {}", name, room.error().message);
  }
  outputs.start(OutputSet::named_in(config));
  sources.start(SourceSet::named_in(config));
  return {};
}

Result<> ConfiguredStreams::reread_tokens() {
  const Tokens::Loaded loaded = TRY(read_tokens(applied_));
  tokens_.use(loaded);
  return {};
}

void ConfiguredStreams::tick(Clock::time_point now) {
  sources.reap(now);
  outputs.tick(now);
}

std::string_view ConfiguredStreams::wait_until(Clock::time_point deadline) {
  sources.retire({});
  const bool outputs_ended = outputs.wait_until(deadline);
  return sources.reap(deadline) > 0 ? "a source" : outputs_ended ? "" : "an output";
}

/// The old ones are closed first, since a new one may need the same number.
Result<> ConfiguredStreams::move_ports(const Config& config) {
  const std::map<std::string, Port> before = ports_;
  const auto close_unless = [this](const auto& stays) {
    std::erase_if(ports_, [&](const auto& entry) {
      if (stays(entry.first, entry.second.given)) return false;
      loop_.stop_listening(entry.second.bound);
      return true;
    });
  };
  close_unless([&](const std::string& name, const Address& given) {
    return config.listens.contains(name) && config.listens.at(name) == given;
  });
  for (const auto& [name, address] : config.listens) {
    const Result<> opened = open_port(name, {address, address});
    if (opened) continue;
    close_unless([&](const std::string& own, const Address& given) {
      return before.contains(own) && before.at(own).given == given;
    });
    for (const auto& [own, old] : before) {
      if (const Result<> restored = open_port(own, old); !restored)
        log::error(restored.error().message);
    }
    return errors::io(config.fault("listen", name, opened.error().message).message);
  }
  return {};
}

/// It does nothing if the stream has a port already.
Result<> ConfiguredStreams::open_port(const std::string& stream, const Port& port) {
  if (ports_.contains(stream)) return {};
  const auto bound =
      TRY(listen_on(loop_, port.bound, listen_protocol(service_, stream), "--listen"));
  ports_[stream] = {port.given, bound.address};
  log::info("stream {}: listening on {}", stream, to_string(bound.address));
  return {};
}

}  // namespace mjpegd
