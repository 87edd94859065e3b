#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "proto/http_text.h"
#include "server/net/body.h"
#include "server/net/url.h"
#include "server/security/origin.h"

namespace mjpegd {

inline constexpr std::size_t kMaxRequestHead = 16384;

/// The head of an HTTP/1 request.
struct Request {
  std::string method;
  Target target;      ///< Without the token.
  std::string route;  ///< The target's path, or /stream for mjpg-streamer's /?action=stream.
  std::string camera_number;  ///< The 1 in /?action=stream_1.
  std::string token;
  Provenance provenance;
  std::string websocket_key;             ///< Empty unless it is a valid WebSocket handshake.
  std::optional<std::string> from_node;  ///< The identity of the node that sent it.
  std::string node_protocol;
  std::string client_clearance;     ///< How much the client of a request that is passed on may see.
  std::optional<std::string> meta;  ///< X-Meta, unchecked.
  bool wants_page = false;          ///< It is a browser's, which will show the answer to a person.
  bool wants_events = false;        ///< It accepts server-sent events.
  std::string last_event_id;
  bool reads_chunks = false;
  bool keep_alive = false;
  bool expects_continue = false;
  bool chunked = false;
  std::optional<std::uint64_t> content_length;
  /// A transfer coding or a content coding of the body that the daemon can't undo.
  std::string unknown_coding;
  bool unknown_transfer_coding = false;

  [[nodiscard]] Body::Extent body_extent() const {
    return {chunked, content_length, expects_continue};
  }
};

/// `head` includes its blank line.
Result<Request> parse_request(std::string_view head);

/// The Sec-WebSocket-Accept for a key.
std::string websocket_accept(std::string_view key);

/// "Not Found" for 404.
std::string_view reason_phrase(int status);

}  // namespace mjpegd
