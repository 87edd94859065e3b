#include "server/http/request.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "server/cluster/messages.h"
#include "server/log/errors.h"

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

using Head = http::request<http::empty_body>;

/// The items of all the lines of a header that holds a list, in lower case and without parameters.
std::vector<std::string> list_in(const Head& head, http::field name) {
  std::vector<std::string> items;
  for (auto [line, end] = head.equal_range(name); line != end; ++line) {
    for (const auto& [item, parameters] : http::ext_list(line->value()))
      items.push_back(lower(item));
  }
  return items;
}

/// RFC 6455, 4.2.1. The key is 16 bytes in Base64.
bool is_websocket_handshake(const Head& head) {
  const std::string_view key = head[http::field::sec_websocket_key];
  std::array<unsigned char, 18> decoded{};
  return head.method() == http::verb::get && head.version() >= 11 &&
         std::ranges::count(list_in(head, http::field::connection), "upgrade") > 0 &&
         std::ranges::count(list_in(head, http::field::upgrade), "websocket") > 0 &&
         head[http::field::sec_websocket_version] == "13" && key.size() == 24 &&
         key.ends_with("==") && EVP_DecodeBlock(decoded.data(), bytes_of(key).data(), 24) > 0;
}

/// mjpg-streamer has its paths in the query, and may number its cameras there. Some of its clients
/// append a second question mark and a time, to get past caches.
void note_route(Request& request) {
  const Target& target = request.target;
  const auto action = std::ranges::find(target.query, "action", &Field::key);
  request.route = target.path;
  if (target.path != "/" || action == target.query.end()) return;
  std::string_view value = action->value;
  std::string_view numbered = take_until(value, '?');
  request.route += take_until(numbered, '_');
  request.camera_number = numbered;
}

/// Finds a coding whose bytes would be read as pixels.
Result<> note_codings(const Head& head, Request& request) {
  std::vector<std::string> transfer = list_in(head, http::field::transfer_encoding);
  std::vector<std::string> content = list_in(head, http::field::content_encoding);
  std::erase(transfer, "identity");
  std::erase(content, "identity");
  if (!transfer.empty() && (!request.chunked || transfer.back() != "chunked")) {
    return errors::bad_header(
        "the Transfer-Encoding does not end in chunked, so the body has no known end: send it in "
        "plain chunks, or with a Content-Length");
  }
  request.unknown_transfer_coding = transfer.size() > 1;
  if (!content.empty()) request.unknown_coding = content.front();
  if (request.unknown_transfer_coding) request.unknown_coding = transfer.front();
  return {};
}

}  // namespace

Result<Request> parse_request(std::string_view head) {
  http::request_parser<http::empty_body> parser;
  parser.header_limit(2 * kMaxRequestHead);  // Its bare line feeds have become CRLF.
  parser.body_limit(UINT64_MAX);  // Bodies never pass through Beast: they go straight into frames.
  boost::beast::error_code error;
  parser.put(boost::asio::buffer(head), error);
  if (error || !parser.is_header_done())
    return errors::bad_header("the request is not HTTP/1 ({}): is this the right port?",
                              error.message());

  const auto& message = parser.get();
  Request request{
      .method = std::string(message.method_string()),
      .target = parse_target(message.target()),
      .token = token_in(message[http::field::authorization]),
      .provenance = {message[http::field::host], message[http::field::origin],
                     message["Sec-Fetch-Site"]},
      .node_protocol = message[kProtocolHeader],
      .client_clearance = message[kClearanceHeader],
      .wants_page = message[http::field::accept].starts_with("text/html"),
      .wants_events =
          lower(message[http::field::accept]).find("text/event-stream") != std::string::npos,
      .last_event_id = message["Last-Event-ID"],
      .reads_chunks = message.version() >= 11,
      .keep_alive = parser.keep_alive() && message.version() >= 11,
      .expects_continue = message.version() >= 11 &&
                          boost::beast::iequals(message[http::field::expect], "100-continue"),
      .chunked = parser.chunked()};
  if (const auto length = parser.content_length()) request.content_length = *length;
  if (message.count(kNodeHeader) > 0) request.from_node = message[kNodeHeader];
  if (message.count("X-Meta") > 0) request.meta = message["X-Meta"];
  if (auto token = take_field(request.target.query, "token")) request.token = std::move(*token);
  if (!request.target.host.empty())
    request.provenance.host = request.target.host;  // RFC 9112, 3.2.2
  if (is_websocket_handshake(message))
    request.websocket_key = message[http::field::sec_websocket_key];
  note_route(request);
  TRY(note_codings(message, request));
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
