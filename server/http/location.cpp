#include "server/http/location.h"

#include <fmt/core.h>

#include "proto/hello.h"

namespace mjpegd {
namespace {

/// Longer than a snapshot waits for its frame.
constexpr std::chrono::seconds kForwardPatience{6};

/// mjpg-streamer numbers its cameras, as in /?action=stream_1.
std::optional<std::size_t> camera_number(const Target& target) {
  Fields query = target.query;
  const std::string action = take_field(query, "action").value_or("");
  std::string_view rest = action;
  std::string_view number = take_until(rest, '?');
  take_until(number, '_');
  return target.path == "/" ? parse_integer(number, 0, INT32_MAX) : std::nullopt;
}

/// By this key, a node says which stream it took such a URL to stand for.
constexpr std::string_view kMeantKey = "stream";

std::string main_name(const Exchange& exchange) {
  Fields query = exchange.request.target.query;
  if (auto meant = take_field(query, kMeantKey); meant && exchange.request.from_node) return *meant;
  const std::set<std::string> sorted = exchange.service.cluster.names();
  std::vector<std::string> names(sorted.begin(), sorted.end());
  if (const auto first = std::ranges::find(names, kDefaultStream); first != names.end())
    std::rotate(names.begin(), first, first + 1);
  if (const auto number = camera_number(exchange.request.target); number && *number < names.size())
    return names[*number];
  return names.size() == 1 ? names[0] : std::string(kDefaultStream);
}

Location known_location(const Exchange& exchange) {
  const Service& service = exchange.service;
  Location location{stream_name(exchange)};
  // The other nodes may have told of the stream, and of its tokens, since the request was let in.
  if (!exchange.may(exchange.needs, location.name)) return location;
  location.owner = service.cluster.owner(location.name);
  if (!location.owner) location.stream = service.hub.find(location.name);
  if (exchange.request.from_node) location.owner.reset();
  return location;
}

}  // namespace

std::string stream_name(const Exchange& exchange) {
  return exchange.name ? *exchange.name : main_name(exchange);
}

Task<Location> locate(const Exchange& exchange) {
  const Location location = known_location(exchange);
  const bool live =
      location.owner ? location.owner->advert.live : location && location.stream->status().live;
  if (live || exchange.request.from_node) co_return location;
  co_await exchange.service.cluster.refresh();
  co_return known_location(exchange);
}

Response no_such_stream(const Exchange& exchange) {
  return error_response(
      404, "not_found",
      exchange.name
          ? fmt::format("there is no stream {}: /streams lists them", quote(*exchange.name))
          : "this URL is for the stream default or the only one: see /streams");
}

Task<Response> forward(const Exchange& exchange, Node node, Priority priority,
                       std::chrono::seconds patience, std::string body) {
  const Request& request = exchange.request;
  const HttpRequest same{request.method == "HEAD" ? "GET" : request.method,
                         show_target(request.target),
                         {},
                         std::move(body)};
  Result<NodeAnswer> answer =
      co_await exchange.service.cluster.ask(std::move(node), same, priority, patience);
  if (!answer && answer.error().code == Error::Code::out_of_memory)
    co_return error_response(answer.error());
  if (!answer) co_return error_response({Error::Code::unavailable, answer.error().message});
  if (answer->head.status == 401 || answer->head.status == 403)
    co_return error_response({Error::Code::unavailable, refusal_in(*answer).message});

  Response response{.status = answer->head.status,
                    .packet = answer->body,
                    .for_viewer = priority == Priority::viewer};
  for (const auto& [name, value] : answer->head.headers) {
    if (name.starts_with("x-ustreamer-"))
      response.headers += fmt::format("{}: {}\r\n", name, value);
  }
  if (exchange.role == Role::link) take_field(answer->head.headers, "x-meta");
  for (const std::string_view name :
       {"Content-Type", "X-Timestamp", "X-Sequence", "X-Pts", "X-Meta", "Age"}) {
    if (const auto value = take_field(answer->head.headers, lower(name)))
      response.headers += fmt::format("{}: {}\r\n", name, *value);
  }
  co_return response;
}

Task<LocalOrForwarded> find_or_forward(const Exchange& exchange, Priority priority,
                                       std::string body) {
  Location location = co_await locate(exchange);
  for (bool again = false; location.owner; again = true) {
    if (!location.owner->reachable) {
      co_return LocalOrForwarded{
          .answer = error_response(
              {Error::Code::unavailable,
               fmt::format(
                   "node {} has the stream, and does not answer: publish it again on another",
                   to_string(location.owner->node.address))})};
    }
    Request request = exchange.request;
    if (!exchange.name) request.target.query.push_back({std::string(kMeantKey), location.name});
    if (camera_number(request.target)) {
      // The owner may be of a release that does not count cameras.
      request.target.path = fmt::format("/streams/{}/snapshot.jpg", location.name);
      request.target.query.push_back({"extra_headers", "1"});
    }
    const Exchange passed_on = {exchange.connection, request, exchange.service};
    Response answer =
        co_await forward(passed_on, location.owner->node, priority, kForwardPatience, body);
    if (answer.status != 404 || again) co_return LocalOrForwarded{.answer = std::move(answer)};
    co_await exchange.service.cluster.refresh();  // The producer has just moved.
    location = known_location(exchange);
  }
  co_return location ? LocalOrForwarded{location.stream}
                     : LocalOrForwarded{.answer = no_such_stream(exchange)};
}

}  // namespace mjpegd
