// GET /events, as one list or as server-sent events.

#include "server/log/events.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>
#include <cmath>
#include <map>

#include "proto/moment.h"
#include "server/http/handlers.h"
#include "server/http/json.h"
#include "server/http/viewer_query.h"
#include "server/log/log.h"
#include "server/net/duplex.h"

namespace mjpegd {
namespace {

using WallClock = std::chrono::system_clock;

constexpr std::size_t kMostEventStreams = 128;
/// Proxies close a connection that stays silent.
constexpr std::chrono::seconds kLongestEventSilence{15};

/// The events of this node and the others that one client may see, each of them once.
class EventFeed {
 public:
  /// It leaves out the events up to the id `after`, and those before the time `since`.
  EventFeed(const Exchange& exchange, std::int64_t after, WallClock::time_point since)
      : exchange_(exchange), start_(after), since_(as_printed(unix_time(since))) {}

  /// The new ones, oldest first.
  Task<std::vector<boost::json::object>> take() {
    Cluster& cluster = exchange_.service.cluster;
    const std::vector<Node> nodes =
        exchange_.request.from_node ? std::vector<Node>() : cluster.directory().reachable_nodes();
    const auto deadline = std::chrono::steady_clock::now() + NodeClient::kPatience;
    for (const Node& node : nodes) {
      if (std::chrono::steady_clock::now() > deadline) break;
      const std::string address = to_string(node.address);
      HttpRequest request = {.target = "/events"};
      request.headers.push_back({"Last-Event-ID", std::to_string(last_of(address))});
      const Result<NodeAnswer> answer = co_await cluster.ask(node, request, Priority::stream);
      if (answer && answer->head.status == 200) add_answer(address, answer->text());
    }
    for (const Event& event : exchange_.service.hub.events().all(last_of(""))) add_own(event);

    std::vector<boost::json::object> events;
    for (auto& [id, event] : std::exchange(found_, {})) {
      if (make_fit_to_show(event)) events.push_back(std::move(event));
    }
    co_return events;
  }

 private:
  /// A client may hand a printed time back as `since`, and must then get that event too.
  static double as_printed(double seconds) { return std::stod(fmt::format("{:.2f}", seconds)); }

  std::int64_t& last_of(const std::string& node) {
    return last_ids_.try_emplace(node, start_).first->second;
  }

  void add_own(const Event& event) {
    last_of("") = event.id;
    found_.emplace(event.id, boost::json::object{{"id", event.id},
                                                 {"time", unix_time(event.time)},
                                                 {"type", event.type},
                                                 {"stream", text_or_null(event.stream)},
                                                 {"producer", text_or_null(event.producer)},
                                                 {"message", event.message},
                                                 {"file", text_or_null(event.file)},
                                                 {"node", nullptr}});
  }

  /// Damaged events are left out.
  void add_answer(const std::string& node, std::string_view text) {
    boost::system::error_code error;
    boost::json::value parsed = boost::json::parse(text, error);
    boost::json::value* events = parsed.find_pointer("/events", error);
    if (events == nullptr || !events->is_array()) return;
    for (boost::json::value& value : events->get_array()) {
      boost::json::object* event = value.if_object();
      if (event == nullptr || !(*event)["time"].is_double() || !(*event)["id"].is_int64()) continue;
      const std::int64_t id = event->at("id").get_int64();
      last_of(node) = std::max(last_of(node), id);
      (*event)["node"] = node;
      found_.emplace(id, std::move(*event));
    }
  }

  /// False if the client is not to get it at all.
  bool make_fit_to_show(boost::json::object& event) const {
    const boost::json::string* named = event["stream"].if_string();
    const std::string stream = named != nullptr ? named->c_str() : "";
    if (!exchange_.may(Right::admin, stream)) event["file"] = nullptr;
    return as_printed(event.at("time").get_double()) >= since_ &&
           exchange_.may(Right::view, stream);
  }

  const Exchange& exchange_;
  const std::int64_t start_;
  const double since_;
  std::map<std::string, std::int64_t> last_ids_;  ///< By node. This one's name is empty.
  std::multimap<std::int64_t, boost::json::object> found_;
};

/// A client of events has nothing to say, so whatever comes from it is the end.
Task<Result<>> await_departure(Connection& connection) {
  const Result<std::string_view> came = co_await connection.peek(1);
  co_return came ? Result<>() : came.error();
}

Task<Result<>> push_events(const Exchange& exchange, EventFeed& feed, Duplex& duplex) {
  using Clock = Wakeup::Clock;
  Clock::time_point last_write = Clock::now();
  while (!duplex.read_outcome()) {
    const std::vector<boost::json::object> events = co_await feed.take();
    std::string text;
    for (const boost::json::object& event : events)
      text += fmt::format("id: {}\ndata: {}\n\n", event.at("id").get_int64(), json_line(event));
    if (text.empty() && Clock::now() >= last_write + kLongestEventSilence) text = ":\n\n";
    if (!text.empty()) {
      CO_TRY(co_await exchange.connection.write(text));
      last_write = Clock::now();
    }
    // Other nodes don't call when something happens, so they are asked.
    const bool asks = exchange.service.cluster.has_peers();
    co_await duplex.writer().wait(asks ? Clock::now() + kTick : last_write + kLongestEventSilence);
  }
  co_return Result<>();
}

/// Has the connection cut as soon as its token no longer is what it was.
void end_with_token(const Exchange& exchange) {
  exchange.connection.keep_checking([&tokens = exchange.service.tokens, role = exchange.role,
                                     token = exchange.request.token,
                                     caller = exchange.caller]() -> Result<> {
    if (tokens.role_of(token) != role) return errors::unauthorized("its token has changed");
    return role == Role::stream ? Result<>() : tokens.check(Right::view, caller, "");
  });
}

Answer stream_events(const Exchange& exchange, EventFeed& feed, std::int64_t after) {
  Connection& connection = exchange.connection;
  EventLog& events = exchange.service.hub.events();
  if (exchange.over_limit) co_return error_response(*exchange.over_limit);
  if (events.listeners() >= kMostEventStreams && exchange.role != Role::admin) {
    co_return error_response(errors::unavailable(
        "{} clients are listening for events: ask for the plain list, or give the admin token",
        kMostEventStreams));
  }
  Duplex duplex(connection);
  const EventLog::Listener listener(events, duplex.writer().notifier());
  // Without the header, nginx holds an event back.
  const Response response = {.content_type = "text/event-stream",
                             .headers = "X-Accel-Buffering: no\r\n" + exchange.cors_headers};
  const bool head_only = exchange.request.method == "HEAD";
  std::string opening = response_head(response, std::nullopt, false);
  // A client that is cut off before its first event can then resume too.
  if (!head_only) opening += fmt::format("id: {}\n\n", after);
  Result<> going = co_await connection.write(opening);
  if (going && !head_only) {
    connection.allow_pause(true);
    end_with_token(exchange);
    going = co_await duplex.run(await_departure(connection), push_events(exchange, feed, duplex));
  }
  if (!going) log::debug("events for {}: {}", connection.peer(), going.error().message);
  co_return std::nullopt;
}

}  // namespace

Answer get_events(const Exchange& exchange) {
  const Request& request = exchange.request;
  const WallClock::time_point now = WallClock::now();
  const std::optional<std::string> since_text = query_value(request, "since");
  const Result<WallClock::time_point> since =
      since_text ? parse_moment("since", *since_text, now) : WallClock::time_point();
  if (!since) co_return error_response(since.error());

  const std::int64_t present = std::max(Event::id_at(now), exchange.service.hub.events().last_id());
  std::optional<std::int64_t> after = request.wants_events && !since_text ? present : 0;
  if (!request.last_event_id.empty()) after = parse_integer(request.last_event_id, 0, INT64_MAX);
  if (!after) {
    co_return error_response(errors::bad_header(
        "Last-Event-ID can't be {}: give the id of an event", quote(request.last_event_id)));
  }
  // An id from before the clock was set back must not hide the events to come.
  const std::int64_t start = std::min(*after, present);
  EventFeed feed(exchange, start, *since);
  if (request.wants_events) co_return co_await stream_events(exchange, feed, start);

  std::vector<boost::json::object> events = co_await feed.take();
  boost::json::object list;
  list["now"] = unix_time(now);
  list["events"] = boost::json::array(std::make_move_iterator(events.begin()),
                                      std::make_move_iterator(events.end()));
  co_return json_response(document(list));
}

}  // namespace mjpegd
