#include "server/stream/rendition_set.h"

#include <algorithm>
#include <tuple>

#include "server/log/errors.h"
#include "server/stream/viewer_keys.h"

namespace mjpegd {

RenditionSet::RenditionSet(std::shared_ptr<StreamContext> context, std::size_t most,
                           const Recipe& recipe)
    : context_(std::move(context)),
      most_(most),
      recipe_(recipe),
      all_{Rendition::make(context_, {}, 0, /*patchable=*/false, recipe, nullptr)} {}

Result<std::unique_ptr<Subscription>> RenditionSet::subscribe(RenditionChoice choice, Reader reader,
                                                              Clock::time_point now) {
  if (reader.kind == Reader::Kind::output) {
    choice.approved = choice.for_admin = true;
  } else if (newest_ && needs_square_pixels(recipe_, choice.keys, newest_->upright)) {
    choice.keys.set(&Reshaping::square_pixels, true);
  }
  const std::shared_ptr<Rendition> rendition = TRY(find_or_add(choice, reader, now));
  return std::make_unique<Subscription>(rendition, std::move(reader), now);
}

void RenditionSet::set_recipe(const Recipe& recipe, bool frame_follows, Clock::time_point now) {
  recipe_ = recipe;
  for (const auto& rendition : all_) rendition->set_stream_recipe(recipe, frame_follows, now);
}

void RenditionSet::look_for_movement(const PreparedFrame& frame, bool first,
                                     Clock::time_point now) {
  for (const auto& rendition : all_) rendition->look_for_movement(frame, first, now);
}

void RenditionSet::offer(const std::shared_ptr<PreparedFrame>& frame, Clock::time_point now) {
  if (frame->sharing.encoding != recipe_) frame->sharing.encoding.reset();
  for (const auto& rendition : all_) rendition->announce(*frame, now);
  newest_ = frame;
  for (const auto& rendition : all_) rendition->offer(frame, now);
}

void RenditionSet::forget_frames(Clock::time_point now) {
  newest_.reset();
  for (const auto& rendition : all_) rendition->forget_frames(now);
}

void RenditionSet::tick(Clock::time_point now) {
  while (forget_one(now - kKeepUnused)) {
  }
  for (const auto& rendition : all_) rendition->tick(now);
}

/// The frame is let go too, since a stalled viewer may hold the stream for a long time yet.
void RenditionSet::close(Clock::time_point now) {
  newest_.reset();
  for (const auto& rendition : all_) rendition->close(now);
}

bool RenditionSet::wanted(Clock::time_point now) const {
  return std::ranges::any_of(all_,
                             [now](const auto& one) { return one->priority(now).has_value(); });
}

bool RenditionSet::has_readers() const {
  return std::ranges::any_of(all_, [](const auto& one) { return one->channel().readers() > 0; });
}

bool RenditionSet::in_use() const {
  return std::ranges::any_of(all_, [](const auto& one) { return !one->unused_since(); });
}

bool RenditionSet::always_measures_movement(Clock::time_point now) const {
  return recipe_.idle_fps || std::ranges::any_of(all_, [now](const auto& one) {
           return one->priority(now) == Priority::recording &&
                  (one->channel().wants_movement() || one->recipe().idle_fps);
         });
}

Preparation RenditionSet::needs() const {
  Preparation needs = {.compare = in_use()};
  for (const auto& one : all_) {
    if (one->channel().readers() == 0) continue;
    const auto* idle_fps = one->keys().find(&Recipe::idle_fps);
    const bool* hold = one->keys().find(&Recipe::hold);
    needs.hold |= hold != nullptr && *hold;
    needs.read_scene |= needs.hold || one->is_watched() || (idle_fps != nullptr && *idle_fps) ||
                        one->channel().wants_movement();
  }
  return needs;
}

std::vector<std::shared_ptr<Rendition>> RenditionSet::viewed(Clock::time_point now) const {
  // A relay takes a moment to start again, so it is kept for a viewer that is merely slow.
  constexpr std::chrono::seconds kGrace{3};
  std::vector<std::shared_ptr<Rendition>> viewed;
  std::ranges::copy_if(all_, std::back_inserter(viewed), [&](const auto& one) {
    return one->channel().viewers() > 0 && one->priority(now - kGrace);
  });
  return viewed;
}

std::vector<RenditionStatus> RenditionSet::statuses(Clock::time_point now) const {
  std::vector<RenditionStatus> statuses;
  statuses.reserve(all_.size());
  for (const auto& rendition : all_) statuses.push_back(rendition->status(now));
  std::ranges::sort(statuses, {}, [](const RenditionStatus& one) {
    return std::tuple(join_fields(one.keys.fields()), one.rung, one.patchable);
  });
  return statuses;
}

std::size_t RenditionSet::count_keys(const RecipePatch& keys, const auto& counts) const {
  std::vector<RecipePatch> different = {keys};
  for (const auto& rendition : all_) {
    if (counts(*rendition) && std::ranges::count(different, rendition->keys()) == 0)
      different.push_back(rendition->keys());
  }
  return different.size();
}

Result<std::shared_ptr<Rendition>> RenditionSet::find_or_add(const RenditionChoice& choice,
                                                             const Reader& reader,
                                                             Clock::time_point now) {
  const auto found = std::ranges::find_if(all_, [&](const auto& one) {
    return one->rung() == choice.rung && one->patchable() == choice.patchable &&
           one->keys() == choice.keys;
  });
  const bool is_new = found == all_.end();
  const std::shared_ptr<Rendition> rendition =
      is_new
          ? Rendition::make(context_, choice.keys, choice.rung, choice.patchable, recipe_, newest_)
          : *found;
  if (choice.approved) rendition->take_as_approved();
  TRY(is_new ? rendition->approve() : Result<>());
  if (!choice.for_admin && rendition->admin_only()) return shows_more_refusal();

  // Links go to strangers, who must not be able to use up the renditions.
  const auto of_links = [](Rendition& one) {
    return !one.keys().empty() && one.channel().links() > 0;
  };
  if (reader.by_link && !choice.keys.empty() && count_keys(choice.keys, of_links) > most_ / 2) {
    return errors::unavailable(
        "links have their share of {} renditions of stream {}: leave the keys out, or have "
        "--max-renditions raised",
        most_ / 2, context_->name);
  }
  if (!is_new) return rendition;

  // The renditions of outputs take no place, so they never shut viewers out.
  const auto takes_place = [now](const Rendition& one) {
    return one.keys().empty() || one.priority(now) != Priority::recording;
  };
  while (reader.kind != Reader::Kind::output && count_keys(choice.keys, takes_place) > most_) {
    if (forget_one(Clock::time_point::max())) continue;
    return errors::unavailable(
        "stream {} has its limit of {} renditions: ask for one of those, or raise --max-renditions",
        context_->name, most_);
  }
  return all_.emplace_back(rendition);
}

bool RenditionSet::forget_one(Clock::time_point unused_before) {
  const auto unused = std::find_if(all_.begin() + 1, all_.end(), [&](const auto& one) {
    return one->unused_since().value_or(Clock::time_point::max()) < unused_before;
  });
  if (unused == all_.end()) return false;
  all_.erase(unused);
  return true;
}

}  // namespace mjpegd
