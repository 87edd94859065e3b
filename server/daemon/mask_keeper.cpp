#include "server/daemon/mask_keeper.h"

#include "server/log/log.h"

namespace mjpegd {

using Configured = Masks::Configured;

void MaskKeeper::configure(const HubConfig& config) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& name : masks_.names()) {
    if (masks_.end_overruled_change(name, Configured::in(config_, name),
                                    Configured::in(config, name)))
      log::warn(
          "stream {}: the configuration's mask takes the place of the one that was set with PATCH",
          name);
  }
  // A mask that comes with a new size was not measured on the picture that is kept.
  for (const std::shared_ptr<Stream>& stream : hub_.streams()) {
    const Options options = config.options_of(stream->name());
    if (!options.output.mask.empty() && options.input != config_.options_of(stream->name()).input)
      stream->forget_frame();
  }
  config_ = config;
  spare_configured_sizes();
  configure_hub();
  on_change_();
}

Result<> MaskKeeper::change(Stream& stream, const RecipePatch& keys, const Save& save) {
  TRY(stream.check_change(keys));
  const std::string& name = stream.name();
  const Mask mask = keys.options().output.mask;
  std::unique_lock lock(mutex_);
  TRY(masks_.has_room_for(name));
  Masks changed = masks_;
  changed.change(name, mask, Configured::in(config_, name));
  lock.unlock();
  TRY(save(listed(describe(changed))));

  lock.lock();
  TRY(stream.change(keys));
  masks_.change(name, mask, Configured::in(config_, name));
  configure_hub();  // Another stream may have taken the name since the caller found this one.
  return {};
}

void MaskKeeper::learn(const std::vector<StreamRules>& rules) {
  const std::scoped_lock lock(mutex_);
  masks_.learn(rules);
  hub_.mask_sizes().learn(rules);
  configure_hub();
  on_change_();
}

std::map<std::string, StreamRules> MaskKeeper::rules() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, StreamRules> rules = describe(masks_);
  for (const auto& [name, keys] : config_.named) {
    if (const Mask* mask = keys.find(&Recipe::mask)) rules[name].mask = *mask;
  }
  return rules;
}

std::vector<StreamRules> MaskKeeper::to_keep() const {
  const std::scoped_lock lock(mutex_);
  return listed(describe(masks_));
}

void MaskKeeper::restore(const std::vector<StreamRules>& kept) {
  const std::scoped_lock lock(mutex_);
  spare_configured_sizes();
  masks_.restore(kept);
  hub_.mask_sizes().learn(kept);
  configure_hub();
}

std::map<std::string, StreamRules> MaskKeeper::describe(const Masks& masks) const {
  std::map<std::string, StreamRules> rules;
  masks.describe(rules);
  hub_.mask_sizes().describe(rules);
  return rules;
}

void MaskKeeper::spare_configured_sizes() {
  std::map<std::string, std::string> masks;
  for (const std::string& name : config_.configured)
    masks[name] = show_mask(config_.keys_of(name).mask);
  hub_.mask_sizes().configure(show_mask(config_.keys_of("").mask), std::move(masks));
}

void MaskKeeper::configure_hub() {
  HubConfig config = config_;
  for (const std::string& name : masks_.names())
    config.masks[name] = masks_.of(name, Configured::in(config_, name));
  hub_.configure(std::move(config));
}

}  // namespace mjpegd
