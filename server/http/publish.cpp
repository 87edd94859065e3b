#include "server/http/handlers.h"
#include "server/http/json.h"
#include "server/log/errors.h"
#include "server/net/body.h"
#include "server/service/frame_input.h"

namespace mjpegd {
namespace {

Task<Result<std::uint64_t>> publish_body(const Exchange& exchange) {
  end_with_right_to_publish(exchange.connection, exchange.service, exchange.caller, *exchange.name);
  Hub& hub = exchange.service.hub;
  const Result<RecipePatch> keys = RecipePatch::parse(exchange.request.target.query);
  Result<Options> options = keys ? hub.options_for(*exchange.name, *keys) : keys.error();
  if (!options) co_return options.error();
  const Producer producer{.origin = exchange.connection.peer(),
                          .keys = *keys,
                          .dismiss = exchange.connection.stopper()};
  const auto publisher = co_await exchange.service.cluster.claim(*exchange.name, producer);
  if (!publisher) co_return publisher.error();
  // The other nodes may have told of the stream's tokens meanwhile.
  CO_TRY(exchange.check(Right::publish, *exchange.name));
  Body body(exchange.connection, exchange.request.body_extent());
  // A body whose length is known is a file, however fast it comes.
  options->input.live = !exchange.request.content_length;
  FrameInput input(body, options->input, exchange.service, exchange.request.meta);
  co_return co_await publish_frames(input, hub.engine(), **publisher);
}

}  // namespace

Answer put_stream(const Exchange& exchange) {
  const Result<std::uint64_t> frames = co_await publish_body(exchange);
  co_return frames ? json_response(published_json(*exchange.name, *frames))
                   : logged_refusal(exchange.connection.peer(), frames.error());
}

}  // namespace mjpegd
