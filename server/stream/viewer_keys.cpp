#include "server/stream/viewer_keys.h"

#include "encoder/codecs.h"
#include "engine/plan.h"
#include "server/log/errors.h"

namespace mjpegd {

Result<RecipePatch> parse_viewer_keys(const Fields& fields) {
  RecipePatch keys = TRY(RecipePatch::parse_change(fields));
  for (const Field& field : fields) {
    if (const Option* option = find_option(field.key); option->of_stream)
      return errors::bad_option(
          "{} belongs to the stream: {}, or PATCH it", option->key,
          option->key == "mask" ? "configure it" : "have its producer give it");
  }
  return keys;
}

Recipe with_viewer_keys(const Recipe& streams, const RecipePatch& keys) {
  Recipe recipe = keys.over(streams);
  const Reshaping& own = streams.reshaping;
  const bool covers = own.fit == Fit::cover && own.width > 0 && own.height > 0;
  if (covers && gives_size(keys) && !keys.has(&Reshaping::crop))
    recipe.reshaping.shape = Size{own.width, own.height};
  return recipe;
}

bool gives_size(const RecipePatch& keys) {
  const Reshaping reshaping = keys.options().output.reshaping;
  return reshaping.width > 0 || reshaping.height > 0;
}

bool shows_more(const Recipe& viewers, const Recipe& streams, const FrameFormat& format) {
  const Reshaping& asked = viewers.reshaping;
  const Reshaping& own = streams.reshaping;
  if ((own.clock && !asked.clock) || (!own.caption.empty() && asked.caption != own.caption))
    return true;
  const Result<Geometry> seen = geometry_of(asked, format);
  if (!seen) return false;  // It shows nothing at all.
  const Result<Geometry> shown = geometry_of(own, format);
  return !shown || !shown->window.contains(seen->window);
}

Error shows_more_refusal() {
  return errors::forbidden(
      "these keys would show what the stream's crop or fit cuts away, or change its caption or "
      "clock: leave them out, or give the admin token");
}

Result<> check_viewer_recipe(const Recipe& viewers, const Recipe& streams,
                             const FrameFormat& format) {
  const Plan planned = plan(viewers, format);
  TRY(planned.checked());
  const Geometry& asked = planned.geometry;
  Reshaping streams_own = streams.reshaping;
  streams_own.square_pixels = viewers.reshaping.square_pixels;
  const Result<Geometry> own = geometry_of(streams_own, format);
  const bool within_streams = own && own->enlarges() && asked.scaled.width <= own->scaled.width &&
                              asked.scaled.height <= own->scaled.height;
  if (!asked.enlarges() || within_streams) return {};
  return errors::bad_option(
      "a viewer can't enlarge the picture: keep width and height within {}x{}", asked.natural.width,
      asked.natural.height);
}

bool needs_square_pixels(const Recipe& streams, const RecipePatch& keys,
                         const FrameFormat& format) {
  if (format.pixel_aspect == Ratio{} || keys.has(&Reshaping::square_pixels)) return false;
  const Recipe recipe = with_viewer_keys(streams, keys);
  const Reshaping& reshaping = recipe.reshaping;
  const bool fills_box =
      reshaping.width > 0 && reshaping.height > 0 && reshaping.fit != Fit::contain;
  return !reshaping.square_pixels && !fills_box &&
         codec_info(recipe.settings.codec).shown_by_browsers;
}

}  // namespace mjpegd
