#include "server/http/location.h"

#include "proto/hello.h"
#include "server/http/access.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// It is longer than a snapshot waits for its frame, so that the owner's refusal gets through.
constexpr std::chrono::seconds kForwardPatience{6};

void append_default_first(const std::set<std::string>& names, std::vector<std::string>& list) {
  if (names.contains(std::string(kDefaultStream))) list.emplace_back(kDefaultStream);
  std::ranges::copy_if(names, std::back_inserter(list),
                       [](const std::string& name) { return name != kDefaultStream; });
}

/// A node that forwards a URL such as /snapshot names the stream in this key.
constexpr std::string_view kMeantKey = "stream";

std::string main_name(const Exchange& exchange) {
  Fields query = exchange.request.target.query;
  if (auto meant = take_field(query, kMeantKey); meant && exchange.request.from_node) return *meant;
  // The configured streams come first, so that no publisher can take a camera's URL.
  const std::set<std::string> configured = exchange.service.cluster.configured_names();
  const std::set<std::string> all = exchange.service.cluster.names();
  const std::string& number = exchange.request.camera_number;
  if (number.empty()) {
    if (configured.size() == 1) return *configured.begin();
    const bool only_one = all.size() == 1 && !configured.contains(std::string(kDefaultStream));
    return only_one ? *all.begin() : std::string(kDefaultStream);
  }
  std::set<std::string> others;
  std::ranges::set_difference(all, configured, std::inserter(others, others.end()));
  std::vector<std::string> numbered;
  append_default_first(configured, numbered);
  append_default_first(others, numbered);
  const std::optional<std::int64_t> index = parse_integer(number, 0, std::ssize(numbered) - 1);
  return index ? numbered[*index] : "";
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
  const std::string& number = exchange.request.camera_number;
  return error_response(
      404, "not_found",
      exchange.name
          ? fmt::format("there is no stream {}: /streams lists them", quote(*exchange.name))
      : !number.empty()
          ? fmt::format("there is no stream with the number {}: /streams lists them", quote(number))
          : "this URL is for the stream default or the only one: see /streams");
}

Task<Result<Viewer>> open_viewer(const Exchange& exchange, const Location& location,
                                 const Viewer::Request& request, Wakeup& woken) {
  if (!location.owner)
    co_return Viewer::open(location.stream, location.stream->recipe().settings.codec, request);
  const RemoteStream& owner = *location.owner;
  const Result<std::shared_ptr<Stream>> stream = exchange.service.cluster.follow(owner);
  if (!stream) co_return stream.error();
  Result<Viewer> viewer = Viewer::open(*stream, owner.advert.codec, request);
  if (!viewer) co_return viewer;

  // Only the owner knows whether the keys suit the frames, so its refusal is waited for.
  const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + NodeClient::kPatience;
  Result<bool> begun = viewer->has_picture();
  for (bool waits = owner.reachable && owner.last_frame; waits && begun && !*begun;) {
    waits = co_await woken.wait(deadline);
    begun = viewer->has_picture();
  }
  if (!begun && begun.error().code != Error::Code::io) co_return begun.error();
  co_return viewer;
}

Task<Response> forward(const Exchange& exchange, Node node, const std::string& stream,
                       Priority priority, std::chrono::seconds patience, std::string body) {
  const Request& request = exchange.request;
  Target target = request.target;
  if (!exchange.name) target.query.push_back({std::string(kMeantKey), stream});
  const Field clearance = {std::string(kClearanceHeader),
                           std::string(clearance_name(clearance_of(exchange, stream)))};
  const HttpRequest same{request.method == "HEAD" ? "GET" : request.method,
                         show_target(target),
                         {clearance},
                         std::move(body)};
  Result<NodeAnswer> answer =
      co_await exchange.service.cluster.ask(std::move(node), same, priority, patience);
  if (!answer && answer.error().code == Error::Code::out_of_memory)
    co_return error_response(answer.error());
  if (!answer) co_return error_response(errors::unavailable(answer.error().message));
  if (answer->head.status == 401)
    co_return error_response(errors::unavailable(refusal_in(*answer).message));

  Response response{.status = answer->head.status,
                    .packet = answer->body,
                    .for_viewer = priority == Priority::viewer};
  for (const auto& [name, value] : answer->head.headers) {
    if (name.starts_with("x-ustreamer-"))
      response.headers += fmt::format("{}: {}\r\n", name, value);
  }
  for (const std::string_view name :
       {"Content-Type", "X-Timestamp", "X-Sequence", "X-Pts", "X-Meta", "X-No-Signal", "Age"}) {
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
          .answer = error_response(errors::unavailable(
              "node {} has the stream, and does not answer: publish it again on another",
              to_string(location.owner->node.address))),
          .owner_is_down = true};
    }
    Response answer = co_await forward(exchange, location.owner->node, location.name, priority,
                                       kForwardPatience, body);
    if (answer.status != 404 || again) co_return LocalOrForwarded{.answer = std::move(answer)};
    co_await exchange.service.cluster.refresh();  // The producer has just moved.
    location = known_location(exchange);
  }
  co_return location ? LocalOrForwarded{location.stream}
                     : LocalOrForwarded{.answer = no_such_stream(exchange)};
}

}  // namespace mjpegd
