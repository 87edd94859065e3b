#include "server/http/response.h"

#include <fmt/chrono.h>
#include <utility>

#include "proto/reply.h"
#include "server/http/json.h"
#include "server/http/request.h"
#include "server/log/log.h"
#include "server/net/limits.h"

namespace mjpegd {
namespace {

int status_of(Error::Code code) {
  if (code == Error::Code::unavailable || code == Error::Code::out_of_memory) return 503;
  if (code == Error::Code::unauthorized) return 401;
  if (code == Error::Code::forbidden) return 403;
  return code == Error::Code::does_not_fit ? 422 : 400;
}

}  // namespace

Response json_response(std::string json) {
  return {.content_type = "application/json", .text = std::move(json)};
}

Response error_response(int status, std::string_view word, std::string_view message) {
  Response response = json_response(error_json(word, message));
  response.status = status;
  if (status == 401) response.headers = "WWW-Authenticate: Basic realm=\"mjpegd\"\r\n";
  return response;
}

Response error_response(const Error& error) {
  return error_response(status_of(error.code), error_word(error.code), error.message);
}

Response logged_refusal(std::string_view peer, const Error& error) {
  log::refusal("HTTP {}: {}", peer, error.message);
  return error_response(error);
}

std::string date_header() {
  // A thread may answer thousands of requests in a second.
  thread_local std::time_t made = 0;
  thread_local std::string line;
  if (const std::time_t now = std::time(nullptr); now != made) {
    line = fmt::format("Date: {:%a, %d %b %Y %T} GMT\r\n", fmt::gmtime(now));
    made = now;
  }
  return line;
}

std::string response_head(const Response& response, std::optional<std::size_t> content_length,
                          bool keep_alive) {
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n{}", response.status,
                                 reason_phrase(response.status), date_header());
  if (!response.content_type.empty())
    head += fmt::format("Content-Type: {}\r\n", response.content_type);
  head += "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n";
  if (content_length && response.status != 204)
    head += fmt::format("Content-Length: {}\r\n", *content_length);
  head += keep_alive ? fmt::format("Keep-Alive: timeout={}\r\n", kOpeningTimeout.count())
                     : "Connection: close\r\n";
  return head + response.headers + "\r\n";
}

}  // namespace mjpegd
