#include "server/http/protocol.h"

#include "proto/hello.h"
#include "proto/y4m.h"
#include "server/http/routes.h"
#include "server/log/log.h"
#include "server/service/wrong_token.h"

namespace mjpegd {
namespace {

/// It is short, since FFmpeg ignores a refusal and learns of it only by the close.
constexpr std::chrono::seconds kHttpLinger{1};

/// Reads a request's head, and ends each line in CRLF however it came. The head is empty if the
/// peer leaves, or stays idle, before a request begins.
Task<Result<std::string>> read_head(Connection& connection, std::chrono::seconds time_limit) {
  const Connection::Clock::time_point deadline = Connection::Clock::now() + time_limit;
  std::string head;
  for (std::size_t came = 0; came < kMaxRequestHead;) {
    const Result<std::string> line =
        co_await connection.read_line(kMaxRequestHead - came, deadline);
    if (!line && !head.empty()) co_return line.error();
    if (!line || line->empty()) co_return head;
    if (head.empty() && (line->starts_with(kY4mMagic) || line->starts_with(kHelloMagic)))
      co_return errors::bad_header("this is the HTTP port: send video to the --tcp port");
    came += line->size();
    if (!line->ends_with('\n')) {
      head += *line;
      continue;
    }
    const std::string_view text(line->data(), line->size() - (line->ends_with("\r\n") ? 2 : 1));
    if (text.empty() && head.empty()) continue;  // RFC 9112, 2.2
    head.append(text).append("\r\n");
    if (text.empty()) co_return head;
  }
  co_return errors::bad_header("the request's head is over {} bytes: shorten it", kMaxRequestHead);
}

/// Parses a connection's heads. A client that makes many calls mostly sends the same one again.
class RequestParser {
 public:
  /// The result lasts until the next call.
  const Result<Request>& parse(const Result<std::string>& head) {
    if (!head || head->empty() || *head != head_) {
      request_ = head ? parse_request(*head) : head.error();
      head_ = head ? *head : "";
    }
    return request_;
  }

 private:
  std::string head_;
  Result<Request> request_;
};

/// Returns whether the connection may serve another request.
Task<bool> respond(Connection& connection, const Service& service, Response& response,
                   bool with_body, bool keep_alive, bool lingers = true) {
  Packet& packet = response.packet;
  std::string start;
  if (!response.head_sent)
    start = response_head(response, response.text.size() + packet.bytes.size(), keep_alive);
  if (with_body) start += response.text;
  if (!with_body) packet = {};
  Result<> written;
  if (response.for_viewer) {
    written = co_await connection.write_to_viewer(start, packet, "", service.unread_packets);
  } else {
    written = co_await connection.write(start, packet.bytes);
  }
  packet = {};
  if (written && !keep_alive && lingers) co_await connection.linger(kHttpLinger);
  co_return written&& keep_alive;
}

Task<> refuse_http(Connection& connection, const Service& service, const Error& error) {
  Response response = logged_refusal(connection.peer(), error);
  co_await respond(connection, service, response, true, false);
}

/// A body may be left unread, or end only with the connection. Nothing can follow it.
bool may_have_body(const Request& request) {
  return request.chunked || request.content_length.value_or(0) > 0 || request.method == "POST" ||
         request.method == "PUT" || !request.unknown_coding.empty();
}

/// `over_limit` is why a connection that is over the limit gets one request, to a few routes only.
Task<> serve_http(Connection& connection, const Service& service, std::optional<Error> over_limit) {
  RequestParser parser;
  std::shared_ptr<KeptEncoder> encoder;
  for (bool open = true; open;) {
    const Result<std::string> head =
        co_await read_head(connection, over_limit ? kOverLimitOpeningTimeout : kOpeningTimeout);
    if (head && head->empty() && !over_limit) co_return;
    const Result<Request>& request = parser.parse(head);
    const bool guessed = request && service.tokens.role_of(request->token) == Role::unknown;
    // The place that it lacked may have been a guesser's, who has stepped aside since.
    if (over_limit && request && connection.slot->enter()) over_limit.reset();
    if (over_limit && !(request && is_served_over_limit(*request, service))) {
      ++service.connections.refused;
      if (guessed) co_await delay_wrong_token(connection, service);
      co_return co_await refuse_http(connection, service, *over_limit);
    }
    if (!request) co_return co_await refuse_http(connection, service, request.error());

    log::debug("HTTP {}: {} {}", connection.peer(), request->method, quote(request->target.path));
    std::optional<Response> response =
        co_await route(connection, *request, service, over_limit, encoder);
    connection.keep_checking(nullptr);  // The next request has rights of its own.
    if (!response) co_return co_await connection.linger(kHttpLinger);
    const bool delayed = guessed && (response->status == 401 || response->status == 403);
    bool lingers = true;
    if (delayed) lingers = co_await delay_wrong_token(connection, service);
    const bool at_next_request = response->body_read || !may_have_body(*request);
    const bool keep_alive = request->keep_alive && at_next_request && !over_limit && !delayed;
    if (!keep_alive) encoder.reset();
    open = co_await respond(connection, service, *response, request->method != "HEAD", keep_alive,
                            lingers);
  }
}

}  // namespace

Protocol http_protocol(const Service& service) {
  return {
      .serve = [&service](Connection& connection) { return serve_http(connection, service, {}); },
      .refuse = [&service](Connection& connection,
                           const Error& error) { return refuse_http(connection, service, error); },
      .serve_over_limit =
          [&service](Connection& connection, const Error& error) {
            return serve_http(connection, service, error);
          }};
}

}  // namespace mjpegd
