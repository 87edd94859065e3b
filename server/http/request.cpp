#include "server/http/request.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <fmt/core.h>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "proto/peer.h"

namespace mjpegd {

namespace http = boost::beast::http;

namespace {

/// A bearer token, or the password of Basic.
std::string token_in(std::string_view authorization) {
  const std::string scheme = lower(take_word(authorization));
  const std::string_view credentials = take_word(authorization);
  if (scheme == "bearer") return std::string(credentials);
  if (scheme != "basic") return {};
  std::string decoded(credentials.size(), 0);
  const int length =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()),
                      bytes_of(credentials).data(), static_cast<int>(credentials.size()));
  std::string_view password = length > 0 ? decoded.c_str() : "";  // Padding decodes to zeros.
  take_until(password, ':');
  return std::string(password);
}

}  // namespace

Result<Request> parse_request(std::string_view head) {
  http::request_parser<http::empty_body> parser;
  parser.header_limit(kMaxRequestHead);
  parser.body_limit(UINT64_MAX);  // Bodies never pass through Beast: they go straight into frames.
  boost::beast::error_code error;
  parser.put(boost::asio::buffer(head), error);
  if (error || !parser.is_header_done()) {
    return Error{
        Error::Code::bad_header,
        fmt::format("the request is not HTTP/1 ({}): is this the right port?", error.message())};
  }

  const auto& message = parser.get();
  Request request{
      .method = std::string(message.method_string()),
      .target = parse_target(message.target()),
      .token = token_in(message[http::field::authorization]),
      .provenance = {message[http::field::host], message[http::field::origin],
                     message["Sec-Fetch-Site"]},

      .reads_chunks = message.version() >= 11,
      .keep_alive = parser.keep_alive() && message.version() >= 11,
      .expects_continue = boost::beast::iequals(message[http::field::expect], "100-continue"),
      .chunked = parser.chunked()};
  if (const auto length = parser.content_length()) request.content_length = *length;
  if (message.count(kNodeHeader) > 0) request.from_node = message[kNodeHeader];
  if (auto token = take_field(request.target.query, "token")) request.token = std::move(*token);
  if (parser.upgrade() && message[http::field::sec_websocket_version] == "13") {
    request.websocket_key = message[http::field::sec_websocket_key];
  }
  return request;
}

std::string websocket_accept(std::string_view key) {
  const std::string salted =
      fmt::format("{}258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);  // RFC 6455, 1.3
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(bytes_of(salted).data(), salted.size(), digest.data());
  std::array<unsigned char, 2 * digest.size()> text{};
  return {text.begin(), text.begin() + EVP_EncodeBlock(text.data(), digest.data(), digest.size())};
}

std::string_view reason_phrase(int status) {
  return http::obsolete_reason(http::int_to_status(status));
}

}  // namespace mjpegd
