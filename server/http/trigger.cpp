// POST /streams/NAME/trigger.

#include "server/sinks/trigger.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include "server/http/handlers.h"
#include "server/http/json.h"
#include "server/http/location.h"
#include "server/log/log.h"
#include "server/recordings/segment_name.h"

namespace mjpegd {
namespace {

constexpr int kMostTriggerSeconds = 366 * 24 * 3600;

Result<Trigger> parse_trigger(std::string_view body) {
  const Error malformed = errors::bad_option(
      R"(a trigger takes its length and a label: send {{"seconds": N}} or {{"seconds": N, )"
      R"("label": "NAME"}}, with N from 0 to {})",
      kMostTriggerSeconds);
  boost::system::error_code error;
  const boost::json::value parsed = boost::json::parse(body, error);
  if (!parsed.is_object() || !parsed.get_object().contains("seconds")) return malformed;
  Trigger trigger;
  for (const auto& [key, value] : parsed.get_object()) {
    if (key == "seconds" && value.is_number()) {
      trigger.length = std::chrono::duration<double>(value.to_number<double>());
    } else if (key == "label" && value.is_string()) {
      trigger.label = value.get_string();
    } else if (key != "label" || !value.is_null()) {
      return malformed;
    }
  }
  if (trigger.length.count() < 0 || trigger.length.count() > kMostTriggerSeconds) return malformed;
  if (trigger.label.empty() || SegmentName::is_label(trigger.label)) return trigger;
  return errors::bad_option(
      "the label {} can't go into a file's name: give up to {} of A-Z, a-z, 0-9, _ and -",
      quote(trigger.label), SegmentName::kLongestLabel);
}

}  // namespace

/// Every node hears of it, so the recording goes on wherever the stream's producer turns up.
Answer post_trigger(const Exchange& exchange) {
  const Result<std::string> body = co_await exchange.read_json();
  const Result<Trigger> trigger = body ? parse_trigger(*body) : body.error();
  if (!trigger) co_return error_response(trigger.error());
  const Location location = co_await locate(exchange);
  if (!exchange.may(Right::admin, location.name)) co_return no_such_stream(exchange);

  bool heard = exchange.service.trigger(location.name, *trigger);
  std::optional<Response> refusal;
  std::vector<Node> others;
  if (!exchange.request.from_node) others = exchange.service.cluster.directory().reachable_nodes();
  for (const Node& node : others) {
    Response answer = co_await forward(exchange, node, location.name, Priority::recording,
                                       NodeClient::kPatience, *body);
    heard = heard || answer.status == 200;
    // Only the node that has the frames can record them now.
    if (answer.status != 200 && location.owner && location.owner->node.address == node.address)
      refusal = std::move(answer);
  }
  if (refusal) co_return refusal;
  if (!heard && !location) co_return no_such_stream(exchange);
  if (!heard) {
    co_return error_response(
        404, "not_found",
        fmt::format("stream {0} has no output that waits for a trigger: add one such as --output "
                    "'{0}=clips/{0}.mkv#when=trigger'",
                    location.name));
  }
  log::info("stream {}: triggered for {} s by {}", location.name, trigger->length.count(),
            exchange.connection.peer());
  boost::json::object answer;
  answer["name"] = location.name;
  answer["until"] = unix_time(std::chrono::system_clock::now()) + trigger->length.count();
  co_return json_response(document(answer));
}

}  // namespace mjpegd
