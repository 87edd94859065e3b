#include "server/http/place.h"

#include "proto/hello.h"

namespace mjpegd {
namespace {

/// Longer than a snapshot waits for its frame.
constexpr std::chrono::seconds kForwardPatience{6};

std::string main_name(const Service& service) {
  const std::set<std::string> names = service.cluster.names();
  return names.size() == 1 ? *names.begin() : std::string(kDefaultStream);
}

Place known_place(const Exchange& exchange) {
  const Service& service = exchange.service;
  Place place{exchange.name ? *exchange.name : main_name(service)};
  place.owner = service.cluster.owner(place.name);
  if (!place.owner) place.stream = service.hub.find(place.name);
  if (exchange.request.from_node) place.owner.reset();
  return place;
}

}  // namespace

Task<Place> locate(const Exchange& exchange) {
  const Place place = known_place(exchange);
  const bool live = place.owner ? place.owner->advert.live : place && place.stream->status().live;
  if (live || exchange.request.from_node) co_return place;
  co_await exchange.service.cluster.refresh();
  co_return known_place(exchange);
}

Response no_such_stream(const Exchange& exchange) {
  return error_response(
      404, "not_found",
      exchange.name ? concat("there is no stream ", quote(*exchange.name), ": /streams lists them")
                    : "this URL is for the stream default or the only one: see /streams");
}

Task<Response> forward(const Exchange& exchange, Node node, std::chrono::seconds patience,
                       std::string body) {
  const Request& request = exchange.request;
  const NodeRequest same{request.method == "HEAD" ? "GET" : request.method, request.target,
                         std::move(body)};
  Result<NodeAnswer> answer =
      co_await exchange.service.cluster.ask(std::move(node), same, patience);
  if (!answer) co_return error_response({Error::Code::unavailable, answer.error().message});
  if (answer->status == 401 || answer->status == 403)
    co_return error_response({Error::Code::unavailable, refusal_in(*answer).message});

  Response response{.status = answer->status, .text = std::move(answer->body)};
  for (const std::string_view name : {"Content-Type", "X-Timestamp", "X-Sequence", "X-Pts"}) {
    if (const auto value = take_field(answer->headers, lower(name)))
      response.headers += concat(name, ": ", *value, "\r\n");
  }
  co_return response;
}

Task<Reached> reach(const Exchange& exchange, std::string body) {
  Place place = co_await locate(exchange);
  for (bool again = false; place.owner; again = true) {
    if (!place.owner->reachable) {
      co_return Reached{
          .answer = error_response(
              {Error::Code::unavailable,
               concat("node ", to_string(place.owner->node.address),
                      " has the stream, and does not answer: publish it again on another")})};
    }
    Response answer = co_await forward(exchange, place.owner->node, kForwardPatience, body);
    if (answer.status != 404 || again) co_return Reached{.answer = std::move(answer)};
    co_await exchange.service.cluster.refresh();  // The producer has just moved.
    place = known_place(exchange);
  }
  co_return place ? Reached{place.stream} : Reached{.answer = no_such_stream(exchange)};
}

}  // namespace mjpegd
