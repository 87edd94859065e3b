#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "encoder/base/result.h"

/// The part of RFC 6455's framing that a server needs if it only sends. A message's head is made
/// apart from its payload, so that all viewers can share one packet.
namespace mjpegd::websocket {

enum class Opcode : std::uint8_t { text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

/// A client has nothing to say but control frames, so nothing longer than those is taken.
inline constexpr std::size_t kMaxClientPayload = 125;
inline constexpr std::size_t kLengthBytes = 2;

// The payloads of a close.
inline constexpr std::string_view kNormalClosure = "\x03\xE8";
inline constexpr std::string_view kProtocolError = "\x03\xEA";
inline constexpr std::string_view kPolicyViolation = "\x03\xF0";
inline constexpr std::string_view kInternalError = "\x03\xF3";

/// What precedes a whole, unmasked message.
std::string message_head(Opcode opcode, std::size_t length);

/// The length of a client's whole frame, from its first kLengthBytes.
Result<std::size_t> client_frame_length(std::string_view start);

struct Message {
  Opcode opcode;
  std::string payload;
};

/// `frame` has its client_frame_length().
Message parse_client_frame(std::string_view frame);

}  // namespace mjpegd::websocket
