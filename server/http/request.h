#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/result.h"
#include "proto/http_text.h"

namespace mjpegd {

inline constexpr std::size_t kMaxRequestHead = 16384;

/// The head of an HTTP/1 request.
struct Request {
  std::string method;
  Target target;
  bool keep_alive = false;
  bool expects_continue = false;
  bool chunked = false;
  std::optional<std::uint64_t> content_length;
};

/// `head` includes its blank line.
Result<Request> parse_request(std::string_view head);

/// "Not Found" for 404.
std::string_view reason_phrase(int status);

}  // namespace mjpegd
