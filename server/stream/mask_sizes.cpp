#include "server/stream/mask_sizes.h"

#include <algorithm>
#include <chrono>

#include "server/log/errors.h"

namespace mjpegd {

void MaskSizes::configure(std::string default_mask, std::map<std::string, std::string> masks) {
  const std::scoped_lock lock(mutex_);
  default_mask_ = std::move(default_mask);
  configured_ = std::move(masks);
}

Mask MaskSizes::recall(const std::string& name, Mask mask) const {
  if (!mask.needs_size()) return mask;
  const std::scoped_lock lock(mutex_);
  const auto known = sizes_.find(name);
  if (known == sizes_.end()) return mask;
  const auto found = std::ranges::find(known->second, show_mask(mask), &MaskSize::mask);
  if (found == known->second.end()) return mask;
  return {std::move(mask.parts), found->size, /*size_from_picture=*/true};
}

Result<Mask> MaskSizes::meet(const std::string& name, const Mask& mask,
                             const FrameFormat& picture) {
  const Mask known = recall(name, mask);
  TRY(place_mask(known, picture));
  if (!known.needs_size()) return known;

  const Mask sized = known.first_seen_on(picture);
  const Size size = sized.drawn_on.value_or(Size());
  const auto now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  std::unique_lock lock(mutex_);
  if (!has_room_for(name, show_mask(mask))) {
    return errors::unavailable(
        "the sizes of {} streams' masks are remembered already: end this mask in @{}", kMostNames,
        show_size(size));
  }
  add(name, {show_mask(mask), size, now});
  lock.unlock();
  on_change_();
  return sized;
}

void MaskSizes::learn(const std::vector<StreamRules>& rules) {
  bool changed = false;
  std::unique_lock lock(mutex_);
  for (const StreamRules& rule : rules) {
    for (const MaskSize& size : rule.mask_sizes)
      changed |= has_room_for(rule.name, size.mask) && add(rule.name, size);
  }
  lock.unlock();
  if (changed) on_change_();
}

void MaskSizes::describe(std::map<std::string, StreamRules>& rules) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, sizes] : sizes_) rules[name].mask_sizes = sizes;
}

/// Publishers choose names freely, but only the operator and the admin give a name its own mask.
bool MaskSizes::has_room_for(const std::string& name, const std::string& mask) const {
  const bool operators = mask != default_mask_ || configured_.contains(name);
  return sizes_.contains(name) || sizes_.size() < (operators ? 4 : 1) * kMostNames;
}

bool MaskSizes::add(const std::string& name, const MaskSize& size) {
  std::vector<MaskSize>& sizes = sizes_[name];
  const std::vector<MaskSize> before = sizes;
  const auto same = std::ranges::find(sizes, size.mask, &MaskSize::mask);
  if (same != sizes.end() && same->since <= size.since) return false;
  if (same != sizes.end()) sizes.erase(same);
  sizes.insert(std::ranges::upper_bound(sizes, size.since, {}, &MaskSize::since), size);
  if (sizes.size() > kMostOfOneName) {
    const auto own = configured_.find(name);
    const std::string& spared = own != configured_.end() ? own->second : default_mask_;
    sizes.erase(sizes.begin() + (sizes.front().mask == spared ? 1 : 0));
  }
  return sizes != before;
}

}  // namespace mjpegd
