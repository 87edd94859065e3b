#include "server/http/routes.h"

#include <array>

#include "server/http/body.h"
#include "server/http/json.h"
#include "server/http/viewer.h"
#include "server/log.h"
#include "server/web/assets.h"

namespace mjpegd {
namespace {

struct Exchange {
  Connection& connection;
  const Request& request;
  Hub& hub;
  std::string name;  ///< What stands for the * of the route's path.
};

Response no_such_stream(const Exchange& exchange) {
  return error_response(
      404, "not_found",
      concat("there is no stream ", quote(exchange.name), ": /streams lists them"));
}

Response no_such_route(const Request& request) {
  return error_response(
      404, "not_found",
      concat("there is nothing at ", quote(request.target.path), ": start from /"));
}

Answer get_asset(const Exchange& exchange) {
  const WebAsset* asset = find_web_asset(exchange.name.empty() ? "index.html" : exchange.name);
  if (asset == nullptr) co_return no_such_route(exchange.request);
  co_return Response{.content_type = asset->content_type,
                     .headers = "Content-Security-Policy: default-src 'self'\r\n",
                     .text = std::string(asset->text)};
}

Answer get_health(const Exchange& /*exchange*/) {
  co_return Response{.content_type = "text/plain", .text = "ok\n"};
}

Answer get_streams(const Exchange& exchange) {
  co_return json_response(streams_json(exchange.hub.statuses(), exchange.hub.backend().status()));
}

Answer get_stream(const Exchange& exchange) {
  const std::shared_ptr<Stream> stream = exchange.hub.find(exchange.name);
  co_return stream ? json_response(stream_json(stream->status())) : no_such_stream(exchange);
}

Answer get_snapshot(const Exchange& exchange) {
  const std::shared_ptr<Stream> stream = exchange.hub.find(exchange.name);
  if (!stream) co_return no_such_stream(exchange);
  co_return co_await take_snapshot(exchange.connection, stream->rendition());
}

Answer get_video(const Exchange& exchange) {
  const std::shared_ptr<Stream> stream = exchange.hub.find(exchange.name);
  if (!stream) co_return no_such_stream(exchange);
  co_await play_video(exchange.connection, exchange.request, stream->rendition());
  co_return std::nullopt;
}

Task<Result<std::uint64_t>> publish_body(const Exchange& exchange) {
  const auto& [connection, request, hub, name] = exchange;
  const Result<Options> options = hub.options_for(name, request.target.query);
  if (!options) co_return options.error();
  const Producer producer{.origin = connection.peer(), .settings = options->output};
  const auto publisher = co_await claim_stream(hub, name, producer);
  if (!publisher) co_return publisher.error();
  if (request.expects_continue) {
    const Result<> written = co_await connection.write("HTTP/1.1 100 Continue\r\n\r\n");
    if (!written) co_return written.error();
  }
  Body body(connection, request);
  FrameReader reader(options->input, hub.config().max_frame_bytes);
  co_return co_await publish_frames(body, reader, **publisher);
}

Answer put_stream(const Exchange& exchange) {
  const Result<std::uint64_t> frames = co_await publish_body(exchange);
  if (frames) co_return json_response(published_json(exchange.name, *frames));
  // FFmpeg does not read a refusal, so the log is where its user will find the reason.
  log::warn(concat("HTTP ", exchange.connection.peer(), ": ", frames.error().message));
  co_return error_response(frames.error());
}

struct Route {
  std::string_view method;
  std::string_view path;  ///< A * stands for one segment.
  Answer (*handler)(const Exchange&);
};

constexpr std::array kRoutes = {
    Route{"GET", "/", get_asset},
    Route{"GET", "/assets/*", get_asset},
    Route{"GET", "/healthz", get_health},
    Route{"GET", "/streams", get_streams},
    Route{"GET", "/streams/*", get_stream},
    Route{"POST", "/streams/*", put_stream},
    Route{"PUT", "/streams/*", put_stream},
    Route{"GET", "/streams/*/snapshot.jpg", get_snapshot},
    Route{"GET", "/streams/*/stream.mjpg", get_video},
};

/// What stands for the pattern's *, if the path fits.
std::optional<std::string> match(std::string_view pattern, std::string_view path) {
  std::string name;
  while (!pattern.empty() && !path.empty()) {
    const std::string_view wanted = take_until(pattern, '/');
    const std::string_view given = take_until(path, '/');
    if (wanted == "*") {
      name = given;
    } else if (wanted != given) {
      return {};
    }
  }
  if (!pattern.empty() || !path.empty()) return {};
  return name;
}

}  // namespace

Answer route(Connection& connection, const Request& request, Hub& hub) {
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  std::string allowed;
  for (const Route& candidate : kRoutes) {
    const std::optional<std::string> name = match(candidate.path, request.target.path);
    if (!name) continue;
    if (candidate.method == method) {
      const Exchange exchange{connection, request, hub, *name};
      co_return co_await candidate.handler(exchange);
    }
    allowed += concat(allowed.empty() ? "" : ", ", candidate.method);
  }
  if (allowed.empty()) co_return no_such_route(request);
  Response refusal = error_response(
      405, "bad_method", concat(quote(request.method), " is not allowed here: use ", allowed));
  refusal.headers = concat("Allow: ", allowed, "\r\n");
  co_return refusal;
}

}  // namespace mjpegd
