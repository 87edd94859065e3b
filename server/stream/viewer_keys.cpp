#include "server/stream/viewer_keys.h"

#include <fmt/core.h>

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

Result<> check_viewer_recipe(const Recipe& viewers, const Recipe& streams,
                             const FrameFormat& format) {
  if (Result<> sound = check_recipe(viewers, format); !sound) return sound;
  const Result<ReshapePlan> plan = plan_reshape(viewers.reshaping, format);
  if (!plan) return plan.error();
  const Result<ReshapePlan> own = plan_reshape(streams.reshaping, format);
  const bool within_streams = own && own->enlarges() && plan->scaled.width <= own->scaled.width &&
                              plan->scaled.height <= own->scaled.height;
  if (!plan->enlarges() || within_streams) return {};
  return Error{Error::Code::bad_option,
               fmt::format("a viewer can't enlarge the picture: keep width and height within {}x{}",
                           plan->window.size.width, plan->window.size.height)};
}

}  // namespace mjpegd
