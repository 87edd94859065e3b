#include "server/daemon/source_set.h"

#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// A link that is missing now may lead to a camera later.
bool may_be_camera(const Locator& location) {
  return is_camera(location) || (location.in_full().starts_with("/dev/") && !is_file(location));
}

SourceTrust trust_of(const Config& config, const std::string& name) {
  if (!config.sources.at(name).is_url()) return {};
  const auto own = config.fingerprints.find(name);
  return {config.source_ca, own == config.fingerprints.end() ? config.fingerprint : own->second};
}

}  // namespace

SourceSet::Setups SourceSet::named_in(const Config& config) {
  Setups sources;
  for (const auto& [name, location] : config.sources)
    sources[name] = {location, config.hub.options_of(name).input, {}, trust_of(config, name)};
  for (const auto& [name, controls] : config.controls) sources[name].controls = controls;
  if (config.demo) sources["demo"] = {};
  return sources;
}

Result<> SourceSet::check(const Config& config) {
  for (const auto& [name, controls] : config.controls) {
    if (!config.sources.contains(name) || !may_be_camera(config.sources.at(name)))
      return config.fault(
          "control", name,
          fmt::format("it has controls and no V4L2 camera: give one, as in --source {}=/dev/video0",
                      name));
  }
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
  for (const auto& [name, setup] : named_in(config)) {
    if (const Result<> sound =
            check_options(config.hub.options_of(name), {config.max_pixels, config.backend.memory});
        !sound)
      return config.fault("set", name, sound.error().message);
  }
  return {};
}

void SourceSet::retire(const Setups& wanted) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, source] : sources_) {
    const auto next = wanted.find(name);
    if (next != wanted.end() && next->second == source.setup) continue;
    if (const std::shared_ptr<Stream> stream = service_.hub.find(name);
        stream && !source.player->stopping()) {
      stream->dismiss_producer(errors::unavailable("a reload has changed its source"));
      // The mask and the tokens to come were not meant for another camera's picture.
      if (next == wanted.end() || next->second.location != source.setup.location)
        stream->forget_frame();
    }
    source.player->request_stop();
    retired_.push_back(std::move(source.player));
  }
  std::erase_if(sources_, [](const auto& entry) { return !entry.second.player; });
}

void SourceSet::start(const Setups& wanted) {
  for (const auto& [name, setup] : wanted) {
    if (const Result<> started = sources_.contains(name) ? Result<>() : start(name, setup);
        !started)
      log::error("stream {}: {}; reload to try again", name, started.error().message);
  }
}

void SourceSet::stop_all() {
  for (const auto& [name, source] : sources_) source.player->request_stop();
}

std::size_t SourceSet::reap(Clock::time_point deadline) {
  retired_.remove_if([deadline](const auto& player) { return player->wait_until(deadline); });
  return retired_.size();
}

std::shared_ptr<v4l2::CameraControls> SourceSet::camera(const std::string& stream) const {
  const std::scoped_lock lock(mutex_);
  const auto source = sources_.find(stream);
  return source == sources_.end() ? nullptr : source->second.camera;
}

Result<> SourceSet::start(const std::string& name, const Setup& setup) try {
  Source source = {setup};
  if (setup.location && may_be_camera(*setup.location))
    source.camera = std::make_shared<v4l2::CameraControls>(name, setup.controls);
  if (const std::shared_ptr<Stream> stream = service_.hub.find(name))
    stream->dismiss_producer(
        errors::unavailable("stream {} now has a source of its own: choose another name", name));
  const auto stop = std::make_shared<StopFlag>(false);
  auto publisher = TRY(service_.hub.claim(
      name, {.resident = true,
             .origin = setup.location ? setup.location->shown() : "the built-in picture",
             .dismiss = [stop](const Error& /*reason*/) { *stop = true; },
             .card_size = setup.input.size.value_or(CardFeed::kUsualSize),
             .has_controls = source.camera != nullptr}));
  const SourceRequest request = {.location = setup.location.value_or(Locator()),
                                 .options = setup.input,
                                 .stop = *stop,
                                 .limits = service_.hub.engine().limits,
                                 .trust = setup.trust,
                                 .controls = source.camera};
  // Another node may know of a mask, and a camera can be opened only once its last reader has gone.
  std::vector<std::shared_future<void>> before = {service_.cluster.first_contact()};
  for (const auto& retired : retired_) {
    if (retired->location() == request.location) before.push_back(retired->ending());
  }
  source.player = std::make_unique<SourcePlayer>(
      service_.hub.engine(),
      SourcePlayer::Setup{name, setup.location ? open_source : open_demo, request, stop,
                          std::move(before)},
      std::move(publisher));
  const std::scoped_lock lock(mutex_);
  sources_[name] = std::move(source);
  return {};
} catch (const std::system_error& error) {
  return errors::unavailable("there is no thread for its source ({})", error.what());
}

}  // namespace mjpegd
