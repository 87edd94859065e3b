#include "server/http/protocol.h"

#include <fmt/core.h>

#include "proto/hello.h"
#include "server/http/routes.h"
#include "server/log/log.h"

namespace mjpegd {
namespace {

/// Short, since FFmpeg ignores a refusal and learns of it only by the close.
constexpr std::chrono::seconds kHttpLinger{1};

/// Empty if the peer leaves, or stays idle, before a request begins.
Task<Result<std::string>> read_head(Connection& connection) {
  const Connection::Clock::time_point deadline = Connection::Clock::now() + kOpeningTimeout;
  std::string head;
  while (head.size() < kMaxRequestHead) {
    const Result<std::string> line =
        co_await connection.read_line(kMaxRequestHead - head.size(), deadline);
    if (!line && !head.empty()) co_return line.error();
    if (!line || line->empty()) co_return head;
    if (head.empty() && (line->starts_with(kY4mMagic) || line->starts_with(kHelloMagic))) {
      co_return Error{Error::Code::bad_header,
                      "this is the HTTP port: send video to the --tcp port"};
    }
    head += *line;
    if (*line == "\r\n" || *line == "\n") co_return head;
  }
  co_return Error{Error::Code::bad_header,
                  fmt::format("the request's head is over {} bytes: shorten it", kMaxRequestHead)};
}

/// Returns whether the connection may serve another request.
Task<bool> respond(Connection& connection, const Response& response, bool with_body,
                   bool keep_alive) {
  const std::size_t length = response.packet.bytes.size() + response.text.size();
  const std::string head = response_head(response, length, keep_alive);
  const auto text = bytes_of(response.text).first(with_body ? response.text.size() : 0);
  const std::string_view packet(reinterpret_cast<const char*>(response.packet.bytes.data()),
                                with_body ? response.packet.bytes.size() : 0);
  const Result<> written = co_await connection.write(head, text, packet);
  if (written && !keep_alive) co_await connection.linger(kHttpLinger);
  co_return written&& keep_alive;
}

Task<> refuse_http(Connection& connection, const Error& error) {
  log::refusal(fmt::format("HTTP {}: {}", connection.peer(), error.message));
  const Response response = error_response(error);
  co_await respond(connection, response, true, false);
}

/// A body may be left unread, or end only with the connection. Nothing can follow it.
bool may_have_body(const Request& request) {
  return request.chunked || request.content_length.value_or(0) > 0 || request.method == "POST" ||
         request.method == "PUT";
}

Task<> serve_http(Connection& connection, const Service& service) {
  for (bool open = true; open;) {
    const Result<std::string> head = co_await read_head(connection);
    if (head && head->empty()) co_return;
    const Result<Request> request = head ? parse_request(*head) : head.error();
    if (!request) co_return co_await refuse_http(connection, request.error());

    log::debug(fmt::format("HTTP {}: {} {}", connection.peer(), request->method,
                           quote(request->target.path)));
    const std::optional<Response> response = co_await route(connection, *request, service);
    if (!response) co_return co_await connection.linger(kHttpLinger);
    const bool keep_alive = request->keep_alive && !may_have_body(*request);
    open = co_await respond(connection, *response, request->method != "HEAD", keep_alive);
  }
}

}  // namespace

Protocol http_protocol(const Service& service) {
  return {[&service](Connection& connection) { return serve_http(connection, service); },
          refuse_http};
}

}  // namespace mjpegd
