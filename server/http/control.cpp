#include "server/http/control.h"

#include "server/http/body.h"
#include "server/http/json.h"
#include "server/http/metrics.h"
#include "server/log.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMaxJsonBody = 16384;

Response status_response(const Exchange& exchange, const Stream& stream) {
  return json_response(stream_json(stream.status(), exchange.service.output_statuses()));
}

}  // namespace

Answer get_health(const Exchange& /*exchange*/) {
  co_return Response{.content_type = "text/plain", .text = "ok\n"};
}

Answer get_readiness(const Exchange& exchange) {
  const Hub& hub = exchange.service.hub;
  if (hub.closed()) co_return error_response(503, "unavailable", "the server is stopping");
  if (!hub.engine().limits.has_room()) {
    co_return error_response(503, "out_of_memory",
                             "there is no frame memory for another producer: raise --max-memory");
  }
  co_return co_await get_health(exchange);
}

Answer get_metrics(const Exchange& exchange) {
  const Service& service = exchange.service;
  const Engine& engine = service.hub.engine();
  co_return Response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                     .text = metrics_text({service.hub.statuses(), service.output_statuses(),
                                           service.connections(), engine.limits.memory.get(),
                                           engine.backend->status()})};
}

Answer get_streams(const Exchange& exchange) {
  const Service& service = exchange.service;
  co_return json_response(streams_json(service.hub.statuses(), service.output_statuses(),
                                       service.hub.engine().backend->status()));
}

Answer get_stream(const Exchange& exchange) {
  const std::shared_ptr<Stream> stream = exchange.stream();
  co_return stream ? status_response(exchange, *stream) : exchange.no_such_stream();
}

Answer get_state(const Exchange& exchange) {
  const std::shared_ptr<Stream> stream = exchange.stream();
  co_return stream ? json_response(state_json(stream->status())) : exchange.no_such_stream();
}

Answer patch_stream(const Exchange& exchange) {
  const std::shared_ptr<Stream> stream = exchange.stream();
  if (!stream) co_return exchange.no_such_stream();
  Body body(exchange.connection, exchange.request);
  const Result<std::string> text = co_await body.read_text(kMaxJsonBody);
  const Result<Fields> fields = text ? parse_json_fields(*text) : text.error();
  const Result<> changed = fields ? stream->change(*fields) : fields.error();
  co_return changed ? status_response(exchange, *stream) : error_response(changed.error());
}

Answer delete_stream(const Exchange& exchange) {
  if (!exchange.service.hub.remove(*exchange.name)) co_return exchange.no_such_stream();
  log::info(concat("stream ", *exchange.name, ": deleted by ", exchange.connection.peer()));
  co_return Response{.status = 204};
}

}  // namespace mjpegd
