#include <future>

#include "server/http/handlers.h"
#include "server/http/json.h"
#include "server/http/location.h"
#include "server/log/log.h"
#include "server/net/json_fields.h"
#include "server/net/wakeup.h"

namespace mjpegd {
namespace {

StreamListing look_up(const Exchange& exchange, const std::string& name) {
  Cluster& cluster = exchange.service.cluster;
  StreamListing listed;
  if (!exchange.may(Right::view, name)) return listed;
  if (const std::shared_ptr<Stream> own = exchange.service.hub.find(name))
    listed.own = own->status();
  if (!exchange.request.from_node) listed.remote = cluster.directory().owner(name);
  if (listed.remote) listed.recorders = cluster.directory().recorders(name);
  listed.elsewhere = listed.remote && (!listed.own || cluster.owner(name));
  return listed;
}

Task<> refresh_unless_asked_by_node(const Exchange& exchange) {
  if (!exchange.request.from_node) co_await exchange.service.cluster.refresh();
}

/// For a producer of 1080p, or of as many pixels as --max-pixels allows, if those are fewer.
Result<> would_admit_producer(const Exchange& exchange) {
  const Hub& hub = exchange.service.hub;
  if (exchange.service.draining) return errors::unavailable("the server is stopping");
  if (exchange.over_limit) return *exchange.over_limit;
  const FrameLimits& limits = hub.engine().limits;
  const std::size_t frame_bytes = std::min<std::size_t>(1920 * 1080, limits.max_pixels) * 3 / 2;
  if (!limits.has_room(frame_bytes, kNewcomerPriority))
    return errors::out_of_memory("there is no memory for another producer: raise --max-memory");
  return hub.has_room_for_producer();
}

std::string describe_backend(const Backend& backend) {
  const std::uint64_t moved = backend.moved_frames();
  return backend.status() + (moved > 0 ? fmt::format("; frames moved to the CPU: {}", moved) : "");
}

/// A mask goes to the disk first, and another thread waits for that.
Task<Result<>> change_keys(const Exchange& exchange, std::shared_ptr<Stream> stream,
                           const Fields& fields) {
  constexpr std::chrono::seconds kStoreTimeout{5};
  Result<RecipePatch> keys = RecipePatch::parse_change(fields);
  if (!keys) co_return keys.error();
  if (!keys->has(&Recipe::mask)) co_return stream->change(*keys);
  Wakeup stored(exchange.connection.executor());
  const auto promise = std::make_shared<std::promise<Result<>>>();
  std::future<Result<>> outcome = promise->get_future();
  exchange.service.change_mask(std::move(stream), std::move(*keys),
                               [promise, notify = stored.notifier()](Result<> changed) {
                                 promise->set_value(std::move(changed));
                                 notify();
                               });
  const bool in_time = co_await stored.wait(Wakeup::Clock::now() + kStoreTimeout);
  if (in_time) co_return outcome.get();
  co_return errors::unavailable(
      "the disk of the state folder has not stored the mask in {} s: the stream's status will show "
      "it if it does",
      kStoreTimeout.count());
}

}  // namespace

Answer get_health(const Exchange& /*exchange*/) {
  co_return Response{.content_type = "text/plain", .text = "ok\n"};
}

Answer get_readiness(const Exchange& exchange) {
  if (const Result<> ready = would_admit_producer(exchange); !ready)
    co_return error_response(ready.error());
  co_return co_await get_health(exchange);
}

Answer get_streams(const Exchange& exchange) {
  const Service& service = exchange.service;
  co_await refresh_unless_asked_by_node(exchange);
  std::vector<StreamListing> all;
  for (const std::string& name : service.cluster.names()) {
    if (StreamListing listed = look_up(exchange, name); listed.own || listed.remote)
      all.push_back(std::move(listed));
  }
  co_return json_response(
      streams_json(all, service.output_statuses(), describe_backend(service.hub.engine().backend)));
}

Answer get_stream(const Exchange& exchange) {
  co_await refresh_unless_asked_by_node(exchange);
  const StreamListing listed = look_up(exchange, *exchange.name);
  if (!listed.own && !listed.remote) co_return no_such_stream(exchange);
  co_return json_response(stream_json(listed, exchange.service.output_statuses()));
}

Answer get_report(const Exchange& exchange) {
  const Service& service = exchange.service;
  if (exchange.request.from_node) service.cluster.heard_from(*exchange.request.from_node);
  // Under --anyone admin, a stream's own tokens still keep it from whoever asks here.
  const auto shown = [&exchange](const std::string& name) {
    return exchange.may(Right::admin, name);
  };
  NodeReport report;
  const std::vector<OutputStatus> outputs = service.output_statuses();
  // The streams are listed first, so that none is told of without the rules that it has.
  for (const StreamStatus& stream : service.hub.statuses()) {
    if (!shown(stream.name)) continue;
    report.streams.push_back({stream.name, stream.live, stream.held, stream.resident,
                              stream.next_sequence, stream.age, stream.size,
                              stream.recipe.settings.codec, stream.viewers(),
                              status_line(stream, outputs)});
  }
  std::map<std::string, StreamRules> rules = service.mask_rules();
  service.tokens.describe(rules);
  std::erase_if(rules, [&](const auto& entry) { return !shown(entry.first); });
  report.rules = listed(std::move(rules));
  std::ranges::copy_if(service.hub.configured_names(), std::back_inserter(report.configured),
                       shown);

  Response response = json_response(report_json(report));
  response.headers = fmt::format("{}: {}\r\n", kNodeHeader, service.cluster.identity());
  co_return response;
}

Answer get_state(const Exchange& exchange) {
  const LocalOrForwarded found = co_await find_or_forward(exchange, Priority::stream);
  if (!found.stream) co_return found.answer;
  co_return json_response(state_json(found.stream->status(),
                                     exchange.service.viewers.viewers_of(found.stream->name())));
}

Answer patch_stream(const Exchange& exchange) {
  if (const Location location = co_await locate(exchange); !location)
    co_return no_such_stream(exchange);
  const Result<std::string> text = co_await exchange.read_json();
  const Result<Fields> fields = text ? parse_json_fields(*text) : text.error();
  if (!fields) co_return error_response(fields.error());
  const LocalOrForwarded found = co_await find_or_forward(exchange, Priority::recording, *text);
  if (!found.stream && found.answer.status != 200) co_return found.answer;
  Result<> changed;
  if (found.stream) changed = co_await change_keys(exchange, found.stream, *fields);
  if (!changed) co_return error_response(changed.error());
  co_return co_await get_stream(exchange);
}

/// Every node may have viewers of it, or remember it of a node that has died.
Answer delete_stream(const Exchange& exchange) {
  Cluster& cluster = exchange.service.cluster;
  const std::string& name = *exchange.name;
  co_await refresh_unless_asked_by_node(exchange);
  const bool found_elsewhere = cluster.directory().owner(name).has_value();
  Hub& hub = exchange.service.hub;
  std::vector<Node> others;
  if (!exchange.request.from_node) others = cluster.directory().reachable_nodes();
  if (const auto owner = cluster.owner(name); owner && std::erase_if(others, [&](const Node& node) {
                                                         return node.address == owner->node.address;
                                                       }) > 0) {
    const Response answer =
        co_await forward(exchange, owner->node, name, Priority::recording, NodeClient::kPatience);
    if (answer.status != 204 && answer.status != 404) co_return answer;
  }
  const bool found = hub.remove(name, "an admin deleted it") || found_elsewhere;
  for (const Node& node : others) {
    if (found && !hub.closed())
      co_await forward(exchange, node, name, Priority::recording, NodeClient::kPatience);
  }
  cluster.directory().forget_stream(name);
  if (!found) co_return no_such_stream(exchange);
  log::info("stream {}: deleted by {}", name, exchange.connection.peer());
  co_return Response{.status = 204};
}

}  // namespace mjpegd
