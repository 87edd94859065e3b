// Video over WebSocket: a binary message for each frame, after a text message if meta=on. With
// delta=on, the binary message may be a patch.

#include <fmt/core.h>

#include "encoder/codecs.h"
#include "proto/websocket.h"
#include "server/http/handlers.h"
#include "server/http/video.h"
#include "server/http/viewer_query.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

using websocket::Opcode;

std::string whole_message(Opcode opcode, std::string_view payload) {
  return websocket::message_head(opcode, payload.size()).append(payload);
}

class WebSocketWriter final : public VideoWriter {
 public:
  WebSocketWriter(const Exchange& exchange, bool with_meta)
      : exchange_(exchange), with_meta_(with_meta) {}

  std::string opening(const ViewerList::Listing& /*viewer*/) override {
    return fmt::format(
        "HTTP/1.1 101 Switching Protocols\r\n{}"
        "Upgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Accept: {}\r\n\r\n",
        date_header(), websocket_accept(exchange_.request.websocket_key));
  }

  Part wrap(Packet packet) override {
    std::string head = between_packets();
    if (with_meta_) head += whole_message(Opcode::text, stamp_json(packet.stamp));
    head += websocket::message_head(Opcode::binary, packet.bytes.size());
    return {std::move(head), std::move(packet)};
  }

  std::string between_packets() override { return std::exchange(pong_, {}); }

  Task<Result<>> listen(Connection& connection, Wakeup& sender) override {
    for (std::size_t wanted = websocket::kLengthBytes;;) {
      const Result<std::string_view> came = co_await connection.peek(wanted);
      if (!came) co_return came.error();
      if (came->size() < wanted) co_return Result<>();
      const Result<std::size_t> length = websocket::client_frame_length(*came);
      if (!length) co_return length.error();
      wanted = *length;
      if (came->size() < wanted) continue;
      const websocket::Message message = websocket::parse_client_frame(came->substr(0, wanted));
      if (message.opcode == Opcode::close) co_return Result<>();
      if (message.opcode == Opcode::ping) pong_ = whole_message(Opcode::pong, message.payload);
      sender.notify();
      connection.skip(std::exchange(wanted, websocket::kLengthBytes));
    }
  }

  Task<Result<>> close(std::optional<Error::Code> cut_for) override {
    std::string_view code = cut_for ? websocket::kProtocolError : websocket::kNormalClosure;
    if (cut_for == Error::Code::unauthorized || cut_for == Error::Code::forbidden)
      code = websocket::kPolicyViolation;
    if (cut_for == Error::Code::unavailable) code = websocket::kInternalError;
    const std::string message = whole_message(Opcode::close, code);
    co_return co_await exchange_.connection.write(message);
  }

 private:
  const Exchange& exchange_;
  const bool with_meta_;
  std::string pong_;  ///< The answer to the latest ping, until it is sent.
};

}  // namespace

Answer get_websocket(const Exchange& exchange) {
  if (exchange.request.websocket_key.empty()) {
    Response refusal = error_response(426, "bad_header",
                                      "this is a WebSocket: open it as one, or use stream.mjpg");
    refusal.headers = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n";
    co_return refusal;
  }
  // A wrong value of any of these keys is refused when the viewer is opened.
  const Result<Options> own = read_options_of(Option::Side::viewer, exchange.request.target.query);
  const CodecInfo* named = find_codec(query_value(exchange.request, "codec").value_or(""));
  WebSocketWriter writer(exchange, own && own->meta);
  const bool delta = own && own->delta;
  const VideoRoute route = {
      .codec = named != nullptr ? named->codec : Codec::jpeg, .patches = delta, .patchable = delta};
  if (delta && route.codec != Codec::jpeg)
    co_return error_response(errors::bad_option("delta is for JPEG: leave it or codec out"));
  co_return co_await send_video(exchange, route, writer);
}

}  // namespace mjpegd
