#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "encoder/packet.h"

namespace mjpegd {

struct Response {
  int status = 200;
  std::string_view content_type;
  std::string headers;  ///< Further lines, each with its CRLF.
  std::string text;     ///< The body, or what precedes the packet in it.
  Packet packet;
  /// If memory is short and the packet is not read, the connection may be cut.
  bool for_viewer = false;
  bool body_read = false;  ///< The request's body has been read to its very end.
  bool head_sent = false;  ///< The handler has sent the head, and `text` is the rest of the answer.
};

Response json_response(std::string json);

/// JSON with `error` and `message`.
Response error_response(int status, std::string_view word, std::string_view message);
Response error_response(const Error& error);

/// Logs the error too, since FFmpeg does not read a refusal and its user must find the reason.
Response logged_refusal(std::string_view peer, const Error& error);

/// The Date line, with its CRLF.
std::string date_header();

/// The head includes its blank line. With no `content_length`, the body ends with the connection.
std::string response_head(const Response& response, std::optional<std::size_t> content_length,
                          bool keep_alive);

}  // namespace mjpegd
