#include "server/http/lone_card.h"

#include "server/http/viewer_query.h"
#include "server/net/wakeup.h"
#include "server/stream/card_feed.h"
#include "server/stream/viewer_keys.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kLoneCardTimeout{2};

/// The stream's own size is taken if the viewer's keys would be refused.
Size card_size(const Recipe& streams, const Result<RecipePatch>& keys, Size picture) {
  const FrameFormat format = {.width = picture.width, .height = picture.height};
  const Recipe viewers = keys ? with_viewer_keys(streams, *keys) : streams;
  const Result<Geometry> plan = geometry_of(
      check_viewer_recipe(viewers, streams, format) ? viewers.reshaping : streams.reshaping,
      format);
  return plan ? plan->output : picture;
}

}  // namespace

Task<std::optional<Packet>> make_lone_card(const Exchange& exchange, std::string stream,
                                           std::string_view text) {
  Hub& hub = exchange.service.hub;
  const Result<Options> configured = hub.options_for(stream, {});
  Recipe recipe = configured ? configured->output : Recipe();
  std::optional<Size> picture = configured ? configured->input.size : std::nullopt;
  if (const std::shared_ptr<Stream> found = hub.find(stream)) {
    const StreamStatus status = found->status();
    recipe = status.recipe;
    if (status.size) picture = status.size;
  }
  recipe.mask = {};

  Wakeup encoded(exchange.connection.executor());
  const StreamContext context = {stream, hub.engine()};
  CardFeed card(context, encoded.notifier());
  card.expect_output(
      card_size(recipe, output_keys_in(exchange.request), picture.value_or(CardFeed::kUsualSize)));
  card.request({}, /*failing=*/true, Priority::viewer, text);
  const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + kLoneCardTimeout;
  std::optional<Packet> packet = card.try_pop();
  for (bool in_time = true; in_time && !packet; packet = card.try_pop())
    in_time = co_await encoded.wait(deadline);
  co_return packet;
}

}  // namespace mjpegd
