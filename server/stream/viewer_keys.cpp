#include "server/stream/viewer_keys.h"

#include <fmt/core.h>

#include <algorithm>

namespace mjpegd {

Result<Fields> normalize_viewer_keys(const Fields& keys) {
  Result<Fields> change = normalize_change(keys);
  if (!change) return change;
  for (const Field& field : *change) {
    if (!find_option(field.key)->of_stream) continue;
    return Error{Error::Code::bad_option,
                 fmt::format("{} belongs to the stream: {}, or PATCH it", field.key,
                             field.key == "mask" ? "configure it" : "have its producer give it")};
  }
  return change;
}

Recipe with_viewer_keys(const Recipe& streams, const Fields& change) {
  Recipe recipe = with_change(streams, change);
  const Reshaping& own = streams.reshaping;
  const auto gives = [&](std::string_view key) {
    return std::ranges::count(change, key, &Field::key) > 0;
  };
  const bool covers = own.fit == Fit::cover && own.width > 0 && own.height > 0;
  const bool resized =
      gives("width") && (recipe.reshaping.width > 0 || recipe.reshaping.height > 0);
  if (covers && resized && !gives("crop")) recipe.reshaping.shape = Size{own.width, own.height};
  return recipe;
}

bool shows_more(const Recipe& viewers, const Recipe& streams, const FrameFormat& format) {
  const Reshaping& asked = viewers.reshaping;
  const Reshaping& own = streams.reshaping;
  if ((own.clock && !asked.clock) || (!own.caption.empty() && asked.caption != own.caption))
    return true;
  const Result<ReshapePlan> plan = plan_reshape(asked, format);
  if (!plan) return false;  // It shows nothing at all.
  const Result<ReshapePlan> shown = plan_reshape(own, format);
  return !shown || !shown->window.contains(plan->window);
}

Error shows_more_refusal() {
  return {Error::Code::forbidden,
          "these keys would show what the stream's crop or fit cuts away, or change its caption or "
          "clock: leave them out, or give the admin token"};
}

Result<> check_viewer_recipe(const Recipe& viewers, const Recipe& streams,
                             const FrameFormat& format) {
  if (Result<> sound = check_recipe(viewers, format); !sound) return sound;
  const Result<ReshapePlan> plan = plan_reshape(viewers.reshaping, format);
  if (!plan) return plan.error();
  Reshaping streams_own = streams.reshaping;
  streams_own.square_pixels = viewers.reshaping.square_pixels;
  const Result<ReshapePlan> own = plan_reshape(streams_own, format);
  const bool within_streams = own && own->enlarges() && plan->scaled.width <= own->scaled.width &&
                              plan->scaled.height <= own->scaled.height;
  if (!plan->enlarges() || within_streams) return {};
  return Error{Error::Code::bad_option,
               fmt::format("a viewer can't enlarge the picture: keep width and height within {}x{}",
                           plan->natural.width, plan->natural.height)};
}

bool needs_square_pixels(const Recipe& streams, const Fields& change, const FrameFormat& format) {
  return format.pixel_aspect != Ratio{} &&
         std::ranges::count(change, square_pixels_key().key, &Field::key) == 0 &&
         is_squeezed(with_viewer_keys(streams, change), format);
}

Field square_pixels_key() { return {"square_pixels", "on"}; }

}  // namespace mjpegd
