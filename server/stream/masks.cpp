#include "server/stream/masks.h"

#include <fmt/core.h>

#include <algorithm>

namespace mjpegd {

Mask Masks::of(const std::string& name, const Mask& configured) const {
  Mask unchanged = configured_anywhere(name, configured);
  const auto found = changes_.find(name);
  if (found == changes_.end()) return unchanged;
  const MaskChange& change = found->second;
  return change.mask && (unchanged.empty() || unchanged == change.overrides) ? *change.mask
                                                                             : unchanged;
}

Result<> Masks::has_room_for(const std::string& name) const {
  if (changes_.size() < kMostChanged || changes_.contains(name)) return {};
  return Error{
      Error::Code::unavailable,
      fmt::format("the masks of {} names have been changed: put this one in the configuration",
                  kMostChanged)};
}

void Masks::change(const std::string& name, Mask mask, const Mask& configured) {
  record(name, std::move(mask), configured_anywhere(name, configured));
}

void Masks::undo_change(const std::string& name) {
  if (changes_.contains(name)) record(name, std::nullopt, {});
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

Mask Masks::configured_anywhere(const std::string& name, const Mask& here) const {
  const auto elsewhere = configured_elsewhere_.find(name);
  return here.empty() && elsewhere != configured_elsewhere_.end() ? elsewhere->second : here;
}

/// The version rises even if this node's clock is behind that of the last change.
void Masks::record(const std::string& name, std::optional<Mask> mask, Mask overrides) {
  const auto now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  MaskChange& change = changes_[name];
  change = {std::max<std::int64_t>(now, change.version + 1), std::move(mask), std::move(overrides)};
}

}  // namespace mjpegd
