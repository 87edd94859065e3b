#include "proto/websocket.h"

#include "encoder/base/text.h"

namespace mjpegd::websocket {
namespace {

constexpr unsigned kFinal = 0x80;
constexpr unsigned kMasked = 0x80;
constexpr std::size_t kMaskBytes = 4;

}  // namespace

std::string message_head(Opcode opcode, std::size_t length) {
  const int length_bytes = length < 126 ? 0 : length <= 0xFFFF ? 2 : 8;
  std::string head = {static_cast<char>(kFinal | static_cast<unsigned>(opcode)),
                      static_cast<char>(length_bytes == 0 ? length : 126 + length_bytes / 8)};
  for (int i = length_bytes - 1; i >= 0; --i) head += static_cast<char>(length >> 8 * i);
  return head;
}

Result<std::size_t> client_frame_length(std::string_view start) {
  const std::size_t payload = static_cast<unsigned char>(start[1]) ^ kMasked;
  if (payload <= kMaxClientPayload) return kLengthBytes + kMaskBytes + payload;
  return Error{Error::Code::bad_frame,
               concat("a WebSocket client's frames must be masked, and have at most ",
                      kMaxClientPayload, " bytes")};
}

Message parse_client_frame(std::string_view frame) {
  Message message{static_cast<Opcode>(frame[0] & 0xF),
                  std::string(frame.substr(kLengthBytes + kMaskBytes))};
  for (std::size_t i = 0; i < message.payload.size(); ++i)
    message.payload[i] ^= frame[kLengthBytes + i % kMaskBytes];
  return message;
}

}  // namespace mjpegd::websocket
