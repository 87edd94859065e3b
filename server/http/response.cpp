#include "server/http/response.h"

#include <fmt/core.h>
#include <utility>

#include "proto/reply.h"
#include "server/http/json.h"
#include "server/http/request.h"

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

std::string response_head(const Response& response, std::optional<std::size_t> content_length,
                          bool keep_alive) {
  return fmt::format(
      "HTTP/1.1 {} {}{}{}\r\nCache-Control: no-store\r\nX-Content-Type-Options: "
      "nosniff\r\n{}{}{}\r\n",
      response.status, reason_phrase(response.status),
      response.content_type.empty() ? "" : "\r\nContent-Type: ", response.content_type,
      content_length && response.status != 204
          ? fmt::format("Content-Length: {}\r\n", *content_length)
          : "",
      keep_alive ? "" : "Connection: close\r\n", response.headers);
}

}  // namespace mjpegd
