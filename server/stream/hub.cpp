#include "server/stream/hub.h"

#include <utility>

#include "proto/hello.h"
#include "server/log/errors.h"

namespace mjpegd {

KeyLayers HubConfig::keys_of(const std::string& name) const {
  KeyLayers keys = {defaults, named.contains(name) ? named.at(name) : RecipePatch()};
  keys.mask =
      masks.contains(name) ? masks.at(name) : keys.configured.over(defaults.options()).output.mask;
  return keys;
}

Result<> check_options(const Options& options, const FrameLimits& limits) {
  if (Result<> sound = check_settings(options.output.settings); !sound || !options.input.size)
    return sound;
  const Result<InputFormat> input = resolve_input(options.input);
  return input ? limits.check(input->format, input->layout) : input.error();
}

Result<Options> Hub::options_for(const std::string& name, const RecipePatch& keys) const {
  if (keys.has(&Recipe::mask))
    return errors::bad_option(
        "mask is for the configuration and the admin, and not for a producer: leave it out");
  std::unique_lock lock(mutex_);
  KeyLayers layers = keys_of(name);
  lock.unlock();
  layers.producer = keys;
  const Options options = layers.options();
  TRY(check_options(options, engine_.limits));
  TRY(engine_.tools.check_recipe(options.output));
  return options;
}

void Hub::configure(HubConfig config) {
  const std::scoped_lock lock(mutex_);
  config.max_streams = config_.max_streams;
  config.limits = config_.limits;
  config_ = std::move(config);
  for (const auto& [name, stream] : streams_) stream->configure(keys_of(name));
}

std::set<std::string> Hub::configured_names() const {
  const std::scoped_lock lock(mutex_);
  return config_.configured;
}

Result<> Hub::declare(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  declared_.insert(name);
  return create(name);
}

void Hub::undeclare(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  declared_.erase(name);
}

Result<> Hub::has_room_for(const std::set<std::string>& names,
                           const std::set<std::string>& leaving) const {
  const std::scoped_lock lock(mutex_);
  const std::size_t others = std::ranges::count_if(streams_, [&](const auto& entry) {
    return !names.contains(entry.first) && !leaving.contains(entry.first) &&
           !entry.second->abandoned_since();
  });
  return names.size() + others <= config_.max_streams ? Result<>() : too_many_streams();
}

Result<std::unique_ptr<Publisher>> Hub::claim(const std::string& name, Producer producer,
                                              Stream::Clock::time_point now) {
  TRY(check_stream_name(name));
  const std::scoped_lock lock(mutex_);
  TRY(create(name));
  const std::shared_ptr<Stream>& stream = streams_.at(name);
  const auto tenancy = TRY(stream->claim(std::move(producer), now));
  return std::make_unique<Publisher>(stream, tenancy);
}

std::shared_ptr<Stream> Hub::find(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(name);
  return found == streams_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Stream>> Hub::streams() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Stream>> all;
  all.reserve(streams_.size());
  for (const auto& [name, stream] : streams_) all.push_back(stream);
  return all;
}

Result<std::shared_ptr<Stream>> Hub::find_or_create(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  TRY(create(name));
  return streams_.at(name);
}

bool Hub::remove(const std::string& name, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  const auto removed = streams_.extract(name);
  if (removed.empty()) return false;
  removed.mapped()->close(reason);
  // Only a hub that is closed refuses.
  const bool afresh = declared_.contains(name) && create(name);
  (afresh ? streams_.at(name) : removed.mapped())->tell_removal(reason);
  return true;
}

std::vector<StreamStatus> Hub::statuses() const {
  std::vector<StreamStatus> all;
  for (const auto& stream : streams()) all.push_back(stream->status());
  return all;
}

void Hub::tick(Stream::Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  while (evict_oldest(now - kKeepAbandoned)) {
  }
  for (const auto& [name, stream] : streams_) stream->tick(now);
}

void Hub::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for (const auto& [name, stream] : streams_) stream->close();
}

bool Hub::closed() const {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

Result<> Hub::has_room_for_producer() const {
  const std::scoped_lock lock(mutex_);
  const auto is_free = [](const auto& entry) { return !entry.second->status().held; };
  if (streams_.size() < config_.max_streams || std::ranges::any_of(streams_, is_free)) return {};
  return too_many_streams();
}

Error Hub::too_many_streams() const {
  return errors::unavailable("the limit of {} streams is reached: end one, or raise --max-streams",
                             config_.max_streams);
}

Result<> Hub::create(const std::string& name) {
  if (closed_) return errors::unavailable("the server is stopping: try again later");
  if (streams_.contains(name)) return {};
  if (streams_.size() >= config_.max_streams && !evict_oldest(Stream::Clock::time_point::max()))
    return too_many_streams();
  streams_.emplace(name, std::make_shared<Stream>(name, engine_, events_, mask_sizes_,
                                                  config_.limits, keys_of(name)));
  return {};
}

KeyLayers Hub::keys_of(const std::string& name) const {
  KeyLayers keys = config_.keys_of(name);
  keys.mask = mask_sizes_.recall(name, std::move(keys.mask));
  return keys;
}

bool Hub::evict_oldest(Stream::Clock::time_point abandoned_before) {
  const bool needs_room = abandoned_before == Stream::Clock::time_point::max();
  auto oldest = streams_.end();
  for (auto entry = streams_.begin(); entry != streams_.end(); ++entry) {
    if (declared_.contains(entry->first)) continue;
    // Whoever else has the stream may be about to subscribe. That can wait for the next tick,
    // unless the room is needed now.
    if (entry->second.use_count() > 1 && !needs_room) continue;
    if (const auto since = entry->second->abandoned_since(); since && *since < abandoned_before) {
      abandoned_before = *since;
      oldest = entry;
    }
  }
  if (oldest == streams_.end()) return false;
  oldest->second->close();  // A viewer may have found it a moment ago.
  streams_.erase(oldest);
  return true;
}

}  // namespace mjpegd
