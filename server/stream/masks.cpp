#include "server/stream/masks.h"

#include <fmt/core.h>

#include <algorithm>

namespace mjpegd {

Mask Masks::of(const std::string& name, const Mask& configured) const {
  if (const auto change = changes_.find(name); change != changes_.end() && change->second.mask)
    return *change->second.mask;
  const auto elsewhere = configured_elsewhere_.find(name);
  return configured.empty() && elsewhere != configured_elsewhere_.end() ? elsewhere->second
                                                                        : configured;
}

Result<> Masks::has_room_for(const std::string& name) const {
  if (changes_.size() < kMostChanged || changes_.contains(name)) return {};
  return Error{
      Error::Code::unavailable,
      fmt::format("the masks of {} names have been changed: put this one in the configuration",
                  kMostChanged)};
}

void Masks::change(const std::string& name, Mask mask) { record(name, std::move(mask)); }

void Masks::undo_change(const std::string& name) {
  if (changes_.contains(name)) record(name, std::nullopt);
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

void Masks::describe(std::map<std::string, StreamRules>& rules) const {
  for (const auto& [name, change] : changes_) rules[name].mask_change = change;
}

/// The version rises even if this node's clock is behind that of the last change.
void Masks::record(const std::string& name, std::optional<Mask> mask) {
  const auto now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  MaskChange& change = changes_[name];
  change = {std::max<std::int64_t>(now, change.version + 1), std::move(mask)};
}

}  // namespace mjpegd
