#include "server/daemon/masks.h"

#include <algorithm>
#include <chrono>

#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// A change gives way to a mask that was configured after it, as by a node that has restarted. But
/// a new default for all streams must not uncover what the admin has hidden in one.
bool still_holds(const MaskChange& change, const Masks::Configured& configured) {
  return change.mask && (configured.mask.empty() || configured.mask == change.overrides ||
                         (!configured.own && !change.mask->empty()));
}

}  // namespace

Mask Masks::of(const std::string& name, const Configured& configured) const {
  const Configured unchanged = configured_anywhere(name, configured);
  const auto found = changes_.find(name);
  const bool changed = found != changes_.end() && still_holds(found->second, unchanged);
  return changed ? found->second.mask.value_or(Mask()) : unchanged.mask;
}

Masks::Configured Masks::Configured::in(const HubConfig& config, const std::string& name) {
  const KeyLayers keys = config.keys_of(name);
  return {keys.mask, keys.configured.has(&Recipe::mask)};
}

std::set<std::string> Masks::names() const {
  std::set<std::string> names;
  for (const auto& [name, change] : changes_) names.insert(name);
  for (const auto& [name, mask] : configured_elsewhere_) names.insert(name);
  return names;
}

Result<> Masks::has_room_for(const std::string& name) const {
  if (changes_.size() < kMostChanged || changes_.contains(name)) return {};
  return errors::unavailable(
      "the masks of {} names have been changed: put this one in the configuration", kMostChanged);
}

void Masks::change(const std::string& name, Mask mask, const Configured& configured) {
  record(name, std::move(mask), configured_anywhere(name, configured).mask);
}

bool Masks::end_overruled_change(const std::string& name, const Configured& before,
                                 const Configured& configured) {
  const auto found = changes_.find(name);
  if (found == changes_.end() || !found->second.mask) return false;
  const bool edited =
      configured.own && configured != before && configured.mask != found->second.overrides;
  const bool turned_off = configured.own && !before.own && configured.mask.empty();
  if (!edited && !turned_off && still_holds(found->second, configured)) return false;
  record(name, std::nullopt, {});
  return true;
}

void Masks::learn(const std::vector<StreamRules>& rules) {
  configured_elsewhere_.clear();
  for (const StreamRules& rule : rules) {
    if (!rule.mask.empty()) configured_elsewhere_.try_emplace(rule.name, rule.mask);
    if (!rule.mask_change || !has_room_for(rule.name)) continue;
    MaskChange& own = changes_[rule.name];
    if (rule.mask_change->version > own.version) own = *rule.mask_change;
  }
}

void Masks::restore(const std::vector<StreamRules>& rules) {
  for (const StreamRules& rule : rules) {
    const std::optional<MaskChange>& change = rule.mask_change;
    if (!change || !has_room_for(rule.name)) continue;
    const bool took_off = change->mask && change->mask->empty() && !change->overrides.empty();
    if (!took_off) changes_[rule.name] = *change;
  }
}

void Masks::describe(std::map<std::string, StreamRules>& rules) const {
  for (const auto& [name, change] : changes_) rules[name].mask_change = change;
}

Masks::Configured Masks::configured_anywhere(const std::string& name,
                                             const Configured& here) const {
  const auto elsewhere = configured_elsewhere_.find(name);
  const bool only_there = here.mask.empty() && elsewhere != configured_elsewhere_.end();
  return only_there ? Configured{elsewhere->second, /*own=*/true} : here;
}

/// The version rises even if this node's clock is behind that of the last change.
void Masks::record(const std::string& name, std::optional<Mask> mask, Mask overrides) {
  const auto now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  MaskChange& change = changes_[name];
  change = {std::max<std::int64_t>(now, change.version + 1), std::move(mask), std::move(overrides)};
}

}  // namespace mjpegd
