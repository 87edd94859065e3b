#include "server/http/routes.h"

#include <array>

#include "server/http/access.h"
#include "server/http/handlers.h"
#include "server/http/location.h"
#include "server/log/log.h"
#include "server/web/assets.h"

namespace mjpegd {
namespace {

Response no_such_route(const Request& request) {
  return error_response(
      404, "not_found",
      fmt::format("there is nothing at {}: start from /", quote(request.target.path)));
}

Answer get_asset(const Exchange& exchange) {
  const std::string file = exchange.name.value_or(exchange.request.target.path.substr(1));
  const std::optional<WebAsset> asset = find_web_asset(file.empty() ? "index.html" : file);
  if (!asset) co_return no_such_route(exchange.request);
  co_return Response{.content_type = asset->content_type,
                     .headers =
                         "Content-Security-Policy: default-src 'self'; frame-ancestors 'self'\r\n"
                         "Referrer-Policy: same-origin\r\n",
                     .text = std::string(asset->text)};
}

template <Codec kCodec>
Answer snapshot_in(const Exchange& exchange) {
  return get_snapshot(exchange, kCodec);
}

template <Codec kCodec>
Answer video_in(const Exchange& exchange) {
  return get_multipart(exchange, kCodec);
}

/// Who is served at the limit on connections.
enum class OverLimit : std::uint8_t { nobody, admin, anyone };

/// What a token must open.
enum class Subject : std::uint8_t { stream, daemon, listing };

struct Route {
  std::string_view method;
  std::string_view path;  ///< A * stands for one segment.
  std::optional<Right> needs;
  Answer (*handler)(const Exchange&);
  OverLimit over_limit = OverLimit::nobody;  ///< They still need the token.
  Subject subject = Subject::stream;
};

constexpr std::array kRoutes = {
    Route{"GET", "/", {}, get_asset},
    Route{"GET", "/assets/*", {}, get_asset},
    Route{"GET", "/mjpegd.js", {}, get_asset},
    Route{"GET", "/openapi.json", {}, get_asset},
    Route{"GET", "/healthz", {}, get_health, OverLimit::anyone},
    Route{"GET", "/readyz", {}, get_readiness, OverLimit::anyone},
    Route{"GET", "/metrics", Right::view, get_metrics, OverLimit::anyone, Subject::daemon},
    Route{"GET", "/access", {}, get_access},
    Route{"GET", "/events", Right::view, get_events, OverLimit::admin, Subject::listing},
    Route{"GET", "/streams", Right::view, get_streams, OverLimit::admin, Subject::listing},
    Route{"GET", "/streams/*", Right::view, get_stream, OverLimit::admin},
    Route{"POST", "/streams/*", Right::publish, put_stream},
    Route{"PUT", "/streams/*", Right::publish, put_stream},
    Route{"PATCH", "/streams/*", Right::admin, patch_stream, OverLimit::anyone},
    Route{"DELETE", "/streams/*", Right::admin, delete_stream, OverLimit::anyone},
    Route{"GET", "/streams/*/snapshot.jpg", Right::pictures, snapshot_in<Codec::jpeg>},
    Route{"GET", "/streams/*/stream.mjpg", Right::pictures, video_in<Codec::jpeg>},
    Route{"GET", "/streams/*/ws", Right::pictures, get_websocket},
    Route{"GET", "/streams/*/snapshot.jp2", Right::pictures, snapshot_in<Codec::j2k>},
    Route{"GET", "/streams/*/stream.j2k", Right::pictures, video_in<Codec::j2k>},
    Route{"GET", "/streams/*/recordings", Right::view, get_recordings},
    Route{"GET", "/streams/*/clip.mkv", Right::view, get_clip},
    Route{"GET", "/streams/*/controls", Right::view, serve_controls},
    Route{"PATCH", "/streams/*/controls", Right::admin, serve_controls},
    Route{"POST", "/streams/*/share", Right::admin, post_share},
    Route{"POST", "/streams/*/trigger", Right::admin, post_trigger, OverLimit::admin},
    Route{"POST", "/encode", Right::publish, post_encode, OverLimit::nobody, Subject::daemon},
    Route{"GET", kNodeStreamsPath, Right::admin, get_report, OverLimit::nobody, Subject::daemon},
    Route{"GET", "/cluster/streams/*", Right::admin, get_relay},
    Route{"GET", "/cluster/streams/*/recorded", Right::admin, get_recorded_frames},
    // These are the URLs of ustreamer and mjpg-streamer.
    Route{"GET", "/stream", Right::pictures, video_in<Codec::jpeg>},
    Route{"GET", "/snapshot", Right::pictures, snapshot_in<Codec::jpeg>},
    Route{"GET", "/snapshot.jpg", Right::pictures, snapshot_in<Codec::jpeg>},
    Route{"GET", "/state", Right::view, get_state},
};

bool fits(std::string_view pattern, std::string_view path, std::optional<std::string>& name) {
  name.reset();
  while (!pattern.empty() && !path.empty()) {
    const std::string_view wanted = take_until(pattern, '/');
    const std::string_view given = take_until(path, '/');
    if (wanted == "*") {
      name = given;
    } else if (wanted != given) {
      return false;
    }
  }
  return pattern.empty() && path.empty();
}

std::string cors_headers(const Request& request, const Service& service) {
  // A browser runs a module of another origin only with this header, and the file holds no secret.
  if (request.route == "/mjpegd.js") return "Access-Control-Allow-Origin: *\r\n";
  const std::string origin = lower(request.provenance.origin);
  const auto& allowed = service.cors_origins;
  const auto found = std::ranges::find_if(
      allowed, [&](const std::string& one) { return one == "*" || one == origin; });
  if (found == allowed.end()) return allowed.empty() ? "" : "Vary: Origin\r\n";
  return fmt::format(
      "Vary: Origin\r\nAccess-Control-Allow-Origin: {}\r\nAccess-Control-Expose-Headers: "
      "X-Timestamp, X-Sequence, X-Pts, X-Meta, X-No-Signal, X-Width, X-Height, X-Quality, Age\r\n",
      *found);
}

Result<> admit(const Route& route, const Exchange& exchange) {
  if (!route.needs) return {};
  const Request& request = exchange.request;
  const std::string stream = route.subject == Subject::stream ? stream_name(exchange) : "";
  const Trust needed = route.method != "GET"            ? Trust::full
                       : route.handler == get_websocket ? Trust::reading
                                                        : Trust::none;
  Result<> admitted = check_page(request.provenance, needed, exchange.service);
  // The other answers that cover several streams leave out those that the token does not open, too.
  if (admitted && route.subject != Subject::stream && route.needs == Right::view)
    admitted = check_listing(exchange);
  if (!admitted || route.subject == Subject::listing) return admitted;
  return exchange.check(*route.needs, stream);
}

std::string method_of(const Request& request) {
  return request.method == "HEAD" ? "GET" : request.method;
}

/// RFC 9112, 6.1, and RFC 9110, 15.5.16.
Response refuse_coding(const Exchange& exchange) {
  const Request& request = exchange.request;
  Response response = logged_refusal(
      exchange.connection.peer(),
      errors::bad_header("the body is coded as {}, which is not supported: send it as it is",
                         quote(request.unknown_coding)));
  response.status = request.unknown_transfer_coding ? 501 : 415;
  if (response.status == 415) response.headers += "Accept-Encoding: identity\r\n";
  return response;
}

Answer dispatch(Exchange& exchange) {
  const Request& request = exchange.request;
  const std::string method = method_of(request);
  if (request.unknown_transfer_coding || (method != "GET" && !request.unknown_coding.empty()))
    co_return refuse_coding(exchange);
  if (method == "OPTIONS" && request.target.path == "*") co_return Response{.status = 204};
  if (request.from_node && request.node_protocol != kNodeProtocol)
    co_return error_response(other_protocol_refusal());
  std::string allowed;
  for (const Route& candidate : kRoutes) {
    if (!fits(candidate.path, request.route, exchange.name)) continue;
    allowed += fmt::format("{}{}", allowed.empty() ? "" : ", ", candidate.method);
    if (candidate.method != method) continue;
    const Result<> admitted = admit(candidate, exchange);
    exchange.needs = candidate.needs.value_or(exchange.needs);
    if (admitted) co_return co_await candidate.handler(exchange);
    // Every browser is refused once before it asks for a token, which is not worth a warning.
    const bool routine = method == "GET" && exchange.role == Role::anyone &&
                         always_takes_token(Right::view, exchange.service.tokens.guards()) &&
                         exchange.caller.foreign_host.empty();
    (routine ? log::debug : log::refusal)(
        fmt::format("HTTP {}: {}", exchange.connection.peer(), admitted.error().message));
    co_return refuse_access(exchange, admitted.error());
  }
  if (allowed.empty()) co_return no_such_route(request);

  Response response =
      error_response(405, "bad_method",
                     fmt::format("{} is not allowed here: use {}", quote(request.method), allowed));
  if (method == "OPTIONS") {
    response = {
        .status = 204,
        .headers = fmt::format("Access-Control-Allow-Methods: {}\r\nAccess-Control-Allow-Headers: "
                               "Authorization, Content-Type, Last-Event-ID\r\n",
                               allowed)};
  }
  response.headers += fmt::format("Allow: {}\r\n", allowed);
  co_return response;
}

}  // namespace

bool is_served_over_limit(const Request& request, const Service& service) {
  const bool admin = service.tokens.role_of(request.token) == Role::admin;
  std::optional<std::string> name;
  return std::ranges::any_of(kRoutes, [&](const Route& route) {
    return route.method == method_of(request) && fits(route.path, request.route, name) &&
           route.over_limit >= (admin ? OverLimit::admin : OverLimit::anyone);
  });
}

Answer route(Connection& connection, const Request& request, const Service& service,
             const std::optional<Error>& over_limit, std::shared_ptr<KeptEncoder>& encoder) {
  Exchange exchange{connection, request, service, encoder, {}, cors_headers(request, service),
                    over_limit};
  std::optional<Response> response = co_await dispatch(exchange);
  if (response) response->headers += exchange.cors_headers;
  co_return response;
}

}  // namespace mjpegd
