#include "server/http/routes.h"

#include <fmt/core.h>
#include <array>

#include "server/http/control.h"
#include "server/http/publish.h"
#include "server/http/viewer.h"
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

struct Route {
  std::string_view method;
  std::string_view path;  ///< A * stands for one segment.
  std::optional<Right> needs;
  Answer (*handler)(const Exchange&);
};

constexpr std::array kRoutes = {
    Route{"GET", "/", {}, get_asset},
    Route{"GET", "/assets/*", {}, get_asset},
    Route{"GET", "/openapi.json", {}, get_asset},
    Route{"GET", "/healthz", {}, get_health},
    Route{"GET", "/readyz", {}, get_readiness},
    Route{"GET", "/metrics", Right::view, get_metrics},
    Route{"GET", "/streams", Right::view, get_streams},
    Route{"GET", "/streams/*", Right::view, get_stream},
    Route{"POST", "/streams/*", Right::publish, put_stream},
    Route{"PUT", "/streams/*", Right::publish, put_stream},
    Route{"PATCH", "/streams/*", Right::admin, patch_stream},
    Route{"DELETE", "/streams/*", Right::admin, delete_stream},
    Route{"GET", "/streams/*/snapshot.jpg", Right::view, get_snapshot},
    Route{"GET", "/streams/*/stream.mjpg", Right::view, get_video},
    Route{"GET", "/streams/*/ws", Right::view, get_websocket},
    Route{"GET", "/streams/*/snapshot.jp2", Right::view, get_jp2_snapshot},
    Route{"GET", "/streams/*/stream.j2k", Right::view, get_j2k_video},
    Route{"POST", "/encode", Right::publish, post_encode},
    Route{"GET", "/peer/streams", Right::admin, get_adverts},
    Route{"GET", "/peer/streams/*", Right::admin, get_relay},
    // As ustreamer and mjpg-streamer have them.
    Route{"GET", "/stream", Right::view, get_video},
    Route{"GET", "/snapshot", Right::view, get_snapshot},
    Route{"GET", "/snapshot.jpg", Right::view, get_snapshot},
    Route{"GET", "/state", Right::view, get_state},
};

/// mjpg-streamer has its paths in the query, and may number its inputs there.
std::string path_of(const Target& target) {
  for (const auto& [key, value] : target.query) {
    if (target.path == "/" && key == "action") return "/" + value.substr(0, value.find('_'));
  }
  return target.path;
}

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
  const std::string origin = lower(request.provenance.origin);
  const auto& allowed = service.cors_origins;
  const auto found = std::ranges::find_if(
      allowed, [&](const std::string& one) { return one == "*" || one == origin; });
  if (found == allowed.end()) return allowed.empty() ? "" : "Vary: Origin\r\n";
  return fmt::format(
      "Vary: Origin\r\nAccess-Control-Allow-Origin: {}\r\nAccess-Control-Expose-Headers: "
      "X-Timestamp, X-Sequence, X-Pts\r\n",
      *found);
}

/// A browser keeps a foreign page from reading our answers, but lets it send any request, and
/// read any WebSocket.
Result<> admit(const Route& route, const Request& request, const Service& service) {
  if (!route.needs) return {};
  const Trust needed = route.method != "GET"            ? Trust::full
                       : route.handler == get_websocket ? Trust::reading
                                                        : Trust::none;
  if (trust_in(request.provenance, service.cors_origins, service.tokens.guards(*route.needs)) <
      needed) {
    return Error{Error::Code::forbidden,
                 fmt::format("the page at {} may not do this: name it with --cors-origin",
                             quote(request.provenance.origin))};
  }
  return service.tokens.check(*route.needs, request.token);
}

Answer dispatch(Exchange& exchange) {
  const Request& request = exchange.request;
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  const std::string path = path_of(request.target);
  std::string allowed;
  for (const Route& candidate : kRoutes) {
    if (!fits(candidate.path, path, exchange.name)) continue;
    allowed += fmt::format("{}{}", allowed.empty() ? "" : ", ", candidate.method);
    if (candidate.method != method) continue;
    const Result<> admitted = admit(candidate, request, exchange.service);
    if (admitted) co_return co_await candidate.handler(exchange);
    // FFmpeg does not read a refusal, so the log is where its user will find the reason.
    (method == "GET" ? log::debug : log::refusal)(
        fmt::format("HTTP {}: {}", exchange.connection.peer(), admitted.error().message));
    co_return error_response(admitted.error());
  }
  if (allowed.empty()) co_return no_such_route(request);

  Response response =
      error_response(405, "bad_method",
                     fmt::format("{} is not allowed here: use {}", quote(request.method), allowed));
  if (method == "OPTIONS") {
    response = {
        .status = 204,
        .headers = fmt::format("Access-Control-Allow-Methods: {}\r\nAccess-Control-Allow-Headers: "
                               "Authorization, Content-Type\r\n",
                               allowed)};
  }
  response.headers += fmt::format("Allow: {}\r\n", allowed);
  co_return response;
}

}  // namespace

Answer route(Connection& connection, const Request& request, const Service& service) {
  Exchange exchange{connection, request, service, {}, cors_headers(request, service)};
  std::optional<Response> response = co_await dispatch(exchange);
  if (response) response->headers += exchange.cors_headers;
  co_return response;
}

}  // namespace mjpegd
