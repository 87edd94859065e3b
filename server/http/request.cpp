#include "server/http/request.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace mjpegd {

namespace http = boost::beast::http;

Result<Request> parse_request(std::string_view head) {
  http::request_parser<http::empty_body> parser;
  parser.header_limit(kMaxRequestHead);
  parser.body_limit(UINT64_MAX);  // Bodies never pass through Beast: they go straight into frames.
  boost::beast::error_code error;
  parser.put(boost::asio::buffer(head), error);
  if (error) {
    return Error{Error::Code::bad_header, concat("the request is not HTTP/1 (", error.message(),
                                                 "): is this the right port?")};
  }

  const auto& message = parser.get();
  Request request{
      .method = std::string(message.method_string()),
      .target = parse_target(message.target()),
      .keep_alive = parser.keep_alive() && message.version() >= 11,
      .expects_continue = boost::beast::iequals(message[http::field::expect], "100-continue"),
      .chunked = parser.chunked()};
  if (const auto length = parser.content_length()) request.content_length = *length;
  return request;
}

std::string_view reason_phrase(int status) {
  return http::obsolete_reason(http::int_to_status(status));
}

}  // namespace mjpegd
