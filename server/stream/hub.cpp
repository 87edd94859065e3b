#include "server/stream/hub.h"

#include <fmt/core.h>
#include <utility>

#include "proto/hello.h"
#include "server/log/log.h"

namespace mjpegd {

bool gives_mask(const Fields& keys) { return std::ranges::count(keys, "mask", &Field::key) > 0; }

Options HubConfig::options_of(const std::string& name) const {
  const auto own = named.find(name);
  return own == named.end() ? defaults : *override_options(defaults, own->second);
}

Masks::Configured HubConfig::mask_of(const std::string& name) const {
  const auto own = named.find(name);
  return {options_of(name).output.mask, own != named.end() && gives_mask(own->second)};
}

Result<> check_options(const Options& options, const FrameLimits& limits) {
  if (Result<> sound = check_settings(options.output.settings); !sound || !options.input.size)
    return sound;
  const Result<InputFormat> input = resolve_input(options.input);
  return input ? limits.check(input->format, input->layout) : input.error();
}

Result<Options> Hub::options_for(const std::string& name, const Fields& fields) const {
  if (gives_mask(fields))
    return Error{
        Error::Code::bad_option,
        "mask is for the configuration and the admin, and not for a producer: leave it out"};
  std::unique_lock lock(mutex_);
  Result<Options> options = override_options(configured(name), fields);
  lock.unlock();
  Result<> sound = options ? check_options(*options, engine_.limits) : Result<>();
  if (options && sound) sound = engine_.tools.check_recipe(options->output);
  return sound ? options : sound.error();
}

void Hub::configure(const HubConfig& config) {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, StreamRules> changed;
  masks_.describe(changed);
  for (const auto& [name, rules] : changed) {
    if (masks_.end_overruled_change(name, config_.mask_of(name), config.mask_of(name)))
      log::warn(
          fmt::format("stream {}: the configuration's mask takes the place of the one that was "
                      "set with PATCH",
                      name));
  }
  // A mask that comes with a new size was not measured on the picture that is kept.
  for (const auto& [name, stream] : streams_) {
    const InputOptions input = config.options_of(name).input;
    const bool masked = !config.mask_of(name).mask.empty();
    if (masked && input != config_.options_of(name).input) stream->forget_frame();
  }
  config_.defaults = config.defaults;
  config_.named = config.named;
  config_.configured = config.configured;
  spare_configured_sizes();
  configure_streams();
  on_mask_change_();
}

std::set<std::string> Hub::configured_names() const {
  const std::scoped_lock lock(mutex_);
  return config_.configured;
}

Result<> Hub::change_with_mask(Stream& stream, const Fields& keys, const SaveMasks& save) {
  if (Result<> sound = stream.check_change(keys); !sound) return sound;
  const std::string& name = stream.name();
  const Mask mask = with_change({}, keys).mask;

  std::unique_lock lock(mutex_);
  if (Result<> room = masks_.has_room_for(name); !room) return room;
  Masks changed = masks_;
  changed.change(name, mask, config_.mask_of(name));
  const std::vector<StreamRules> to_save = to_keep(changed);
  lock.unlock();
  if (Result<> saved = save(to_save); !saved) return saved;

  lock.lock();
  if (Result<> made = stream.change(keys); !made) return made;
  masks_.change(name, mask, config_.mask_of(name));
  configure_streams();  // Another stream may have taken the name since the caller found this one.
  return {};
}

void Hub::learn_masks(const std::vector<StreamRules>& rules) {
  const std::scoped_lock lock(mutex_);
  masks_.learn(rules);
  mask_sizes_.learn(rules);
  configure_streams();
  on_mask_change_();
}

std::vector<StreamRules> Hub::masks_to_keep() const {
  const std::scoped_lock lock(mutex_);
  return to_keep(masks_);
}

void Hub::restore_masks(const std::vector<StreamRules>& kept) {
  const std::scoped_lock lock(mutex_);
  masks_.restore(kept);
  mask_sizes_.learn(kept);
  configure_streams();
}

std::map<std::string, StreamRules> Hub::mask_rules() const {
  std::map<std::string, StreamRules> rules;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, fields] : config_.named) {
    if (gives_mask(fields)) rules[name].mask = config_.options_of(name).output.mask;
  }
  masks_.describe(rules);
  mask_sizes_.describe(rules);
  return rules;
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
  if (const Result<> checked = check_stream_name(name); !checked) return checked.error();
  const std::scoped_lock lock(mutex_);
  if (const Result<> created = create(name); !created) return created.error();
  return streams_.at(name)->claim(std::move(producer), now);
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
  if (const Result<> created = create(name); !created) return created.error();
  return streams_.at(name);
}

bool Hub::remove(const std::string& name, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  const auto removed = streams_.extract(name);
  if (removed.empty()) return false;
  removed.mapped()->end(reason);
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
  return {Error::Code::unavailable,
          fmt::format("the limit of {} streams is reached: end one, or raise --max-streams",
                      config_.max_streams)};
}

Result<> Hub::create(const std::string& name) {
  if (closed_) return Error{Error::Code::unavailable, "the server is stopping: try again later"};
  if (streams_.contains(name)) return {};
  if (streams_.size() >= config_.max_streams && !evict_oldest(Stream::Clock::time_point::max()))
    return too_many_streams();
  streams_.emplace(name, std::make_shared<Stream>(name, engine_, events_, mask_sizes_,
                                                  config_.limits, configured(name).output));
  return {};
}

Options Hub::configured(const std::string& name) const {
  Options options = config_.options_of(name);
  options.output.mask = mask_sizes_.recall(name, masks_.of(name, config_.mask_of(name)));
  return options;
}

void Hub::configure_streams() {
  for (const auto& [name, stream] : streams_) stream->configure(configured(name).output);
}

void Hub::spare_configured_sizes() {
  std::map<std::string, std::string> masks;
  for (const std::string& name : config_.configured)
    masks[name] = show_mask(config_.mask_of(name).mask);
  mask_sizes_.configure(show_mask(config_.defaults.output.mask), std::move(masks));
}

std::vector<StreamRules> Hub::to_keep(const Masks& masks) const {
  std::map<std::string, StreamRules> rules;
  masks.describe(rules);
  mask_sizes_.describe(rules);
  return listed(std::move(rules));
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
