#include "server/daemon/configured_streams.h"

#include <fmt/core.h>

#include "server/daemon/protections.h"
#include "server/log/log.h"
#include "server/modules/modules.h"
#include "server/tcp/protocol.h"

namespace mjpegd {
namespace {

/// Of threads that a reload has ended, and that are stuck in a driver or on a disk.
constexpr std::size_t kMostStuck = 256;
/// So many names may still have the tokens or the mask of a table that has been removed.
constexpr std::size_t kMostKeptNames = 4096;

/// A link that is missing now may lead to a camera later.
bool may_be_camera(const Locator& location) {
  return is_camera(location) || (location.in_full().starts_with("/dev/") && !is_file(location));
}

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
  std::vector<Address> taken = {config.http, config.tcp};
  for (const auto& [name, address] : config.listens) {
    if ((address.port != 0 || !address.path.empty()) && std::ranges::count(taken, address) > 0)
      return config.fault(
          "listen", name,
          fmt::format("{} is given twice: give each port its own number", to_string(address)));
    taken.push_back(address);
  }
  return {};
}

SourceTrust trust_of(const Config& config, const std::string& name) {
  if (!config.sources.at(name).is_url()) return {};
  const auto own = config.fingerprints.find(name);
  return {config.source_ca, own == config.fingerprints.end() ? config.fingerprint : own->second};
}

/// What would keep a source from ever opening, or make it seem safer than it is.
Result<> check_sources(const Config& config) {
  if (const auto trust = check_authorities(config.source_ca); !trust)
    return config.fault("source_ca", "", trust.error().message);
  for (const auto& [name, location] : config.sources) {
    const StopFlag unused(false);
    const Result<> usable = check_source({.location = location,
                                          .options = config.hub.options_of(name).input,
                                          .stop = unused,
                                          .trust = trust_of(config, name),
                                          .stream = name});
    if (!usable) return config.fault("source", name, usable.error().message);
  }
  for (const auto& [name, fingerprint] : config.fingerprints) {
    if (fingerprint == kAnyFingerprint) continue;
    if (!config.sources.contains(name) || !can_be_verified(config.sources.at(name)))
      return config.fault("set", name,
                          "its fingerprint would protect nothing: give it a source whose URL "
                          "starts with https:// or tls://");
  }
  return {};
}

/// Loads the modules that the back end, the keys and the outputs need.
Result<> load_modules(const Config& config) {
  if (const Result<> loaded = check_backend_module(config.backend.name); !loaded)
    return config.fault("backend", "", loaded.error().message);
  if (Result<> loaded = check_modules(config.hub.options_of("").output); !loaded) return loaded;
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
  return Error{Error::Code::io,
               fmt::format("{}; choose another with {}", bound.error().message, flag)};
}

Result<Tokens::Loaded> ConfiguredStreams::check(const Config& config, const Config& running) {
  for (const auto& [name, controls] : config.controls) {
    if (!config.sources.contains(name) || !may_be_camera(config.sources.at(name)))
      return config.fault(
          "control", name,
          fmt::format("it has controls and no V4L2 camera: give one, as in --source {}=/dev/video0",
                      name));
  }
  if (const Result<> usable = check_sources(config); !usable) return usable.error();
  if (const Result<> loaded = load_modules(config); !loaded) return loaded.error();
  for (const auto& [name, setup] : sources_of(config)) {
    if (const Result<> sound =
            check_options(config.hub.options_of(name), {config.max_pixels, config.backend.memory});
        !sound)
      return config.fault("set", name, sound.error().message);
  }
  if (declared_by(config).size() > config.hub.max_streams)
    return config.fault(
        "max_streams", "",
        fmt::format("there are more streams than the limit of {} streams: raise --max-streams",
                    config.hub.max_streams));
  if (const Result<> distinct = check_ports(config); !distinct) return distinct.error();
  for (const Output::Setup& output : new_outputs(config, running)) {
    if (const Result<> writable = Output::check_writable(output); !writable)
      return config.fault(output.target.url.in_full(), output.stream, writable.error().message);
  }
  return read_tokens(config);
}

Result<> ConfiguredStreams::apply(const Config& config) {
  const Result<Tokens::Loaded> tokens = check(config, applied_);
  if (!tokens) return tokens.error();
  if (retired_players_.size() + retired_outputs_.size() > kMostStuck)
    return Error{
        Error::Code::unavailable,
        "too many sources and outputs of earlier reloads have not ended: restart the daemon"};
  if (std::max(tokens_.guarded_streams().size(), applied_.hub.named.size()) >
      applied_.hub.configured.size() + kMostKeptNames)
    return Error{Error::Code::unavailable,
                 "too many streams with tokens or masks have been removed: restart the daemon"};
  const std::set<std::string> declared = declared_by(config);
  const std::set<std::string> leaving = leaving_streams(config);
  if (Result<> room = hub_.has_room_for(declared, leaving); !room) return room;
  for (const Output::Setup& output : new_outputs(config, applied_)) {
    if (Result<> unlocked = Output::check_unlocked(output); !unlocked) return unlocked;
  }
  if (Result<> moved = move_ports(config); !moved) return moved;

  const std::map<std::string, SourceSetup> sources = sources_of(config);
  const std::vector<Output::Setup> outputs = outputs_of(config);
  retire_outputs(outputs);
  for (const std::string& name : declared_by(applied_)) {
    if (!starts_afresh(config, name)) hub_.undeclare(name);
  }
  for (const std::string& name : leaving) {
    if (hub_.remove(name, "it has left the configuration"))
      log::info(fmt::format("stream {}: removed", name));
  }
  retire_sources(sources);
  // Where a token takes a mask's place, or a mask a token's, the new one comes before the old goes.
  tokens_.use(*tokens);
  HubConfig options = with_kept_masks(applied_.hub, config);
  masks_.configure(options);
  retire_tokens(config, tokens_, hub_);
  tokens_.open_to_anyone(config.anyone);
  applied_ = config;
  applied_.hub = std::move(options);

  for (const std::string& name : declared) {
    if (const Result<> room = starts_afresh(config, name) ? hub_.declare(name) : Result<>(); !room)
      log::error(fmt::format("stream {}: {}", name, room.error().message));
  }
  start_outputs(outputs);
  for (const auto& [name, setup] : sources) {
    if (const Result<> started = sources_.contains(name) ? Result<>() : start_source(name, setup);
        !started)
      log::error(fmt::format("stream {}: {}; reload to try again", name, started.error().message));
  }
  return {};
}

Result<> ConfiguredStreams::reread_tokens() {
  const Result<Tokens::Loaded> loaded = read_tokens(applied_);
  if (!loaded) return loaded.error();
  tokens_.use(*loaded);
  return {};
}

void ConfiguredStreams::tick(Clock::time_point now) {
  for (const auto& output : outputs_) output->watch(now);
  retired_players_.remove_if([now](const auto& player) { return player->wait_until(now); });
  retired_outputs_.remove_if(
      [now](const RetiredOutput& retired) { return retired.output->wait_until(now); });
  for (RetiredOutput& retired : retired_outputs_) {
    if (now < retired.give_up_at) continue;
    retired.output->give_up();
    retired.give_up_at = Clock::time_point::max();
  }
}

void ConfiguredStreams::stop_sources() {
  for (const auto& [name, source] : sources_) source.player->request_stop();
}

std::string_view ConfiguredStreams::wait_until(Clock::time_point deadline) {
  retire_sources({});
  std::vector<Output*> outputs;
  for (const auto& output : outputs_) outputs.push_back(output.get());
  for (const RetiredOutput& retired : retired_outputs_) outputs.push_back(retired.output.get());
  for (Output* output : outputs) {
    if (!output->wait_until(deadline - kTick)) output->give_up();
  }
  const auto stuck = [&](const auto& thread) { return !thread->wait_until(deadline); };
  return std::ranges::any_of(retired_players_, stuck) ? "a source"
         : std::ranges::any_of(outputs, stuck)        ? "an output"
                                                      : "";
}

std::vector<OutputStatus> ConfiguredStreams::output_statuses() const {
  std::vector<OutputStatus> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& output : outputs_) all.push_back(output->status());
  return all;
}

std::shared_ptr<v4l2::CameraControls> ConfiguredStreams::camera(const std::string& stream) const {
  const std::scoped_lock lock(mutex_);
  const auto source = sources_.find(stream);
  return source == sources_.end() ? nullptr : source->second.camera;
}

std::map<std::string, ConfiguredStreams::SourceSetup> ConfiguredStreams::sources_of(
    const Config& config) {
  std::map<std::string, SourceSetup> sources;
  for (const auto& [name, location] : config.sources)
    sources[name] = {location, config.hub.options_of(name).input, {}, trust_of(config, name)};
  for (const auto& [name, controls] : config.controls) sources[name].controls = controls;
  if (config.demo) sources["demo"] = {};
  return sources;
}

std::vector<Output::Setup> ConfiguredStreams::outputs_of(const Config& config) {
  std::vector<Output::Setup> outputs;
  for (const auto& [name, targets] : config.outputs) {
    for (const OutputTarget& target : targets)
      outputs.push_back({name, target, target.url.is_url() ? RecordingLimits() : config.recording});
  }
  return outputs;
}

/// A place that is in use is left to its own output to watch. So a disk that has failed or hangs
/// can't keep a reload from changing a token or a mask.
std::vector<Output::Setup> ConfiguredStreams::new_outputs(const Config& config,
                                                          const Config& running) {
  const std::vector<Output::Setup> old = outputs_of(running);
  std::vector<Output::Setup> outputs = outputs_of(config);
  std::erase_if(outputs, [&](const Output::Setup& output) {
    return std::ranges::any_of(old, [&](const auto& one) { return one.shares_place(output); });
  });
  return outputs;
}

std::set<std::string> ConfiguredStreams::declared_by(const Config& config) {
  std::set<std::string> names;
  for (const auto& [name, setup] : sources_of(config)) names.insert(name);
  for (const auto& [name, address] : config.listens) names.insert(name);
  for (const auto& [name, targets] : config.outputs) names.insert(name);
  return names;
}

/// A stream whose producer comes by itself stays when its keys or its outputs leave the file.
std::set<std::string> ConfiguredStreams::leaving_streams(const Config& config) const {
  const std::set<std::string> declared = declared_by(config);
  std::set<std::string> leaving = declared_by(applied_);
  std::erase_if(leaving, [&](const std::string& name) {
    return declared.contains(name) || !has_producer(applied_, name);
  });
  return leaving;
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
    return Error{Error::Code::io, config.fault("listen", name, opened.error().message).message};
  }
  return {};
}

/// Unless the stream has one.
Result<> ConfiguredStreams::open_port(const std::string& stream, const Port& port) {
  if (ports_.contains(stream)) return {};
  const auto bound = listen_on(loop_, port.bound, listen_protocol(service_, stream), "--listen");
  if (!bound) return bound.error();
  ports_[stream] = {port.given, bound->address};
  log::info(fmt::format("stream {}: listening on {}", stream, to_string(bound->address)));
  return {};
}

void ConfiguredStreams::retire_outputs(const std::vector<Output::Setup>& wanted) {
  const std::scoped_lock lock(mutex_);
  for (std::unique_ptr<Output>& output : outputs_) {
    if (std::ranges::count(wanted, output->setup()) > 0) continue;
    output->retire(wanted);
    retired_outputs_.push_back({std::move(output), Clock::now() + kStopTimeout});
  }
  outputs_.remove(nullptr);
}

/// One that DELETE has stopped stays so while it is unchanged.
void ConfiguredStreams::retire_sources(const std::map<std::string, SourceSetup>& wanted) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, source] : sources_) {
    const auto next = wanted.find(name);
    if (next != wanted.end() && next->second == source.setup) continue;
    if (const std::shared_ptr<Stream> stream = hub_.find(name);
        stream && !source.player->stopping()) {
      stream->dismiss_producer({Error::Code::unavailable, "a reload has changed its source"});
      // The mask and the tokens to come were not meant for another camera's picture.
      if (next == wanted.end() || next->second.location != source.setup.location)
        stream->forget_frame();
    }
    source.player->request_stop();
    retired_players_.push_back(std::move(source.player));
  }
  std::erase_if(sources_, [](const auto& entry) { return !entry.second.player; });
}

void ConfiguredStreams::start_outputs(const std::vector<Output::Setup>& wanted) {
  for (const Output::Setup& setup : wanted) {
    if (std::ranges::count(outputs_, setup, &Output::setup) > 0) continue;
    std::vector<Output*> before;
    for (const RetiredOutput& retired : retired_outputs_) before.push_back(retired.output.get());
    try {
      auto output = std::make_unique<Output>(hub_, setup, before);
      const std::scoped_lock lock(mutex_);
      outputs_.push_back(std::move(output));
    } catch (const std::system_error& error) {
      log::error(fmt::format("stream {}: there is no thread for {} ({}); reload to try again",
                             setup.stream, setup.target.url.shown(), error.what()));
    }
  }
}

Result<> ConfiguredStreams::start_source(const std::string& name, const SourceSetup& setup) try {
  Source source = {setup};
  if (setup.location && may_be_camera(*setup.location))
    source.camera = std::make_shared<v4l2::CameraControls>(name, setup.controls);
  if (const std::shared_ptr<Stream> stream = hub_.find(name))
    stream->dismiss_producer(
        {Error::Code::unavailable,
         fmt::format("stream {} now has a source of its own: choose another name", name)});
  const auto stop = std::make_shared<StopFlag>(false);
  auto publisher =
      hub_.claim(name, {.resident = true,
                        .origin = setup.location ? setup.location->shown() : "the built-in picture",
                        .dismiss = [stop](const Error& /*reason*/) { *stop = true; },
                        .card_size = setup.input.size.value_or(CardFeed::kUsualSize),
                        .has_controls = source.camera != nullptr});
  if (!publisher) return publisher.error();
  const SourceRequest request = {.location = setup.location.value_or(Locator()),
                                 .options = setup.input,
                                 .stop = *stop,
                                 .limits = hub_.engine().limits,
                                 .trust = setup.trust,
                                 .controls = source.camera};
  // Another node may know of a mask, and a camera can be opened only once its last reader has gone.
  std::vector<std::shared_future<void>> before = {service_.cluster.first_contact()};
  for (const auto& retired : retired_players_) {
    if (retired->location() == request.location) before.push_back(retired->ending());
  }
  source.player = std::make_unique<SourcePlayer>(
      hub_.engine(),
      SourcePlayer::Setup{name, setup.location ? open_source : open_demo, request, stop,
                          std::move(before)},
      std::move(*publisher));
  const std::scoped_lock lock(mutex_);
  sources_[name] = std::move(source);
  return {};
} catch (const std::system_error& error) {
  return Error{Error::Code::unavailable,
               fmt::format("there is no thread for its source ({})", error.what())};
}

}  // namespace mjpegd
