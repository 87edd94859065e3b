#include "server/http/viewer.h"

#include "proto/values.h"
#include "proto/websocket.h"
#include "server/http/place.h"
#include "server/log.h"
#include "server/net/duplex.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kSnapshotTimeout{5};

/// Players and caches add keys of their own, so a viewer's query is not held to ours.
Fields output_keys(const Request& request) {
  Fields keys = request.target.query;
  std::erase_if(keys, [](const Field& field) {
    const Option* option = find_option(field.key);
    return option == nullptr || option->side != Option::Side::output;
  });
  return keys;
}

std::optional<std::string> query_value(const Request& request, std::string_view key) {
  std::optional<std::string> value;
  for (const Field& field : request.target.query) {
    if (with_underscores(field.key) == key) value = lower(field.value);
  }
  return value;
}

/// Chromium shows a part only when the next begins, so the last frame before a pause is sent twice.
Wakeup::Clock::duration pause_after(const Packet& packet) {
  using Seconds = std::chrono::duration<double>;
  return std::chrono::duration_cast<Wakeup::Clock::duration>(
      std::clamp(1.5 * period_of(packet.format.rate), Seconds(0.4), Seconds(3)));
}

/// How packets are wrapped on a viewer's connection.
struct Style {
  enum class Peer : std::uint8_t { plain, websocket, node };

  Peer peer = Peer::plain;
  std::string opening;  ///< With the response's head.
  std::function<std::string(const Packet&)> head = [](const Packet&) { return ""; };
  std::string tail;
  std::string_view closing;
  bool repeats_before_pause = false;
};

class Viewing {
 public:
  Viewing(const Exchange& exchange, Style style)
      : exchange_(exchange),
        connection_(exchange.connection),
        style_(std::move(style)),
        duplex_(connection_) {}

  Answer run() {
    const Place place = co_await locate(exchange_);
    if (!place) co_return no_such_stream(exchange_);
    const Result<Stream::Subscription> subscription = co_await subscribe(place);
    if (!subscription) co_return error_response(subscription.error());
    const bool head_only = exchange_.request.method == "HEAD";
    const std::string_view opening = style_.opening;
    Result<> going = co_await connection_.write(
        head_only ? opening.substr(0, opening.find("\r\n\r\n") + 4) : opening);
    if (going && !head_only) {
      connection_.expect_silence();
      going = co_await duplex_.run(listen(), send_frames(**subscription));
    }
    if (!going) log::debug(concat("viewer ", connection_.peer(), ": ", going.error().message));
    co_return std::nullopt;
  }

 private:
  [[nodiscard]] bool on_websocket() const { return style_.peer == Style::Peer::websocket; }

  Task<Result<Stream::Subscription>> subscribe(const Place& place) {
    const Fields keys = output_keys(exchange_.request);
    const Rendition::Subscriber subscriber{.wake = duplex_.writer().notifier(),
                                           .node = style_.peer == Style::Peer::node};
    if (place.stream) co_return place.stream->subscribe(keys, subscriber);

    auto subscription = exchange_.service.hub.subscribe_afar(place.name, keys, subscriber);
    exchange_.service.cluster.attend();
    if (!subscription || !place.owner->reachable || !place.owner->last_frame)
      co_return subscription;
    // Only the owner knows whether the keys suit the frames.
    const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + Link::kPatience;
    for (bool in_time = true; in_time && !(*subscription)->begun();)
      in_time = co_await duplex_.writer().wait(deadline);
    const std::optional<Result<Packet>> first = (*subscription)->still();
    if (first && !*first && first->error().code != Error::Code::io) co_return first->error();
    co_return subscription;
  }

  /// Until the viewer leaves.
  Task<Result<>> listen() {
    for (std::size_t wanted = websocket::kLengthBytes;;) {
      const Result<std::string_view> came = co_await connection_.peek(wanted);
      if (!came) co_return came.error();
      if (came->size() < wanted) co_return Result<>();
      const Result<std::size_t> length =
          on_websocket() ? websocket::client_frame_length(*came) : came->size();
      if (!length) co_return length.error();
      wanted = *length;
      if (came->size() < wanted) continue;
      if (on_websocket()) {
        websocket::Message message = websocket::parse_client_frame(came->substr(0, wanted));
        if (message.opcode == websocket::Opcode::close) co_return Result<>();
        if (message.opcode == websocket::Opcode::ping) pong_ = std::move(message.payload);
        duplex_.writer().notify();
      }
      connection_.skip(std::exchange(wanted, websocket::kLengthBytes));
    }
  }

  Task<Result<>> send_frames(Rendition::Subscription& subscription) {
    Result<> going;

    std::optional<Packet> to_repeat;
    std::uint64_t waits = 0;
    for (bool paused = false; going && !duplex_.read_outcome();) {
      if (connection_.backlogged()) going = co_await connection_.wait_for_backlog();
      const bool slow =
          std::exchange(waits, connection_.waits_to_send()) != connection_.waits_to_send();
      if (going && pong_)
        going = co_await send_message(websocket::Opcode::pong, *std::exchange(pong_, std::nullopt));
      std::optional<Packet> packet;
      if (std::optional<Result<Packet>> newest =
              slow ? subscription.take() : subscription.take_in_turn();
          newest && *newest) {
        packet = std::move(**newest);
        if (style_.repeats_before_pause) to_repeat = packet;
      } else if (paused) {
        packet.swap(to_repeat);
      }
      if (style_.peer == Style::Peer::node && subscription.relayed()) break;
      if (going && packet) {
        const std::string head = style_.head(*packet);
        going = co_await connection_.write(head, packet->bytes, style_.tail);
      }
      if (!going || subscription.ended()) break;
      packet.reset();
      paused = !co_await duplex_.writer().wait(
          to_repeat ? Wakeup::Clock::now() + pause_after(*to_repeat) : Wakeup::kNever);
    }
    if (!going) co_return going;
    if (!on_websocket()) co_return co_await connection_.write(style_.closing);
    const bool fault = duplex_.read_outcome() && !*duplex_.read_outcome();
    co_return co_await send_message(
        websocket::Opcode::close,
        std::string(fault ? websocket::kProtocolError : websocket::kNormalClosure));
  }

  Task<Result<>> send_message(websocket::Opcode opcode, std::string payload) {
    const std::string head = websocket::message_head(opcode, payload.size());
    co_return co_await connection_.write(head, bytes_of(payload));
  }

  const Exchange& exchange_;
  Connection& connection_;
  const Style style_;
  Duplex duplex_;
  std::optional<std::string> pong_;
};

}  // namespace

Answer get_snapshot(const Exchange& exchange) {
  constexpr std::int64_t kLongestDelay = 1'000'000'000'000;
  const std::string delay_text = query_value(exchange.request, "max_delay").value_or("off");
  const auto max_delay =
      delay_text == "off" ? kLongestDelay : parse_integer(delay_text, 0, kLongestDelay);
  if (!max_delay) {
    co_return error_response(
        {Error::Code::bad_option,
         concat("max_delay can't be ", quote(delay_text), ": give milliseconds")});
  }
  const auto oldest = std::chrono::system_clock::now() - std::chrono::milliseconds(*max_delay);

  const Place place = co_await locate(exchange);
  if (!place) co_return no_such_stream(exchange);
  if (place.owner) co_return co_await forward(exchange, place.owner->node);
  const std::shared_ptr<Stream>& stream = place.stream;
  Wakeup wakeup(exchange.connection.executor());
  // A snapshot is of the newest frame, whatever the video leaves out.
  Fields keys = output_keys(exchange.request);
  if (const Result<Fields> checked = normalize_change(keys); !checked)
    co_return error_response(checked.error());
  take_field(keys, "fps");
  if (stream->status().recipe.fps) keys.push_back({"fps", "off"});
  const auto subscription = stream->subscribe(keys, {.wake = wakeup.notifier()});
  if (!subscription) co_return error_response(subscription.error());
  const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + kSnapshotTimeout;
  for (bool in_time = true; in_time; in_time = co_await wakeup.wait(deadline)) {
    (*subscription)->take();
    const std::optional<Result<Packet>> newest = (*subscription)->still();
    if (newest && !*newest) co_return error_response(newest->error());
    if (newest && (*newest)->stamp.arrival >= oldest) {
      co_return Response{.content_type = "image/jpeg",
                         .headers = stamp_headers((*newest)->stamp),
                         .packet = **newest};
    }
    if ((*subscription)->ended()) break;
  }
  co_return error_response(
      {Error::Code::unavailable,
       concat("no frame came in ", kSnapshotTimeout.count(), " s: check the stream's producer")});
}

Answer get_video(const Exchange& exchange) {
  const std::optional<bool> advance =
      parse_switch(query_value(exchange.request, "advance_headers").value_or("off"));
  if (!advance)
    co_return error_response({Error::Code::bad_option, "advance_headers is a switch: give 1 or 0"});
  // Without the header, nginx holds a frame back.
  const Response response{.content_type = kMultipartType,
                          .headers = "X-Accel-Buffering: no\r\n" + exchange.cors_headers};
  Style style{.opening = response_head(response, std::nullopt, false),
              .tail = std::string(kPartEnd)};
  if (*advance) {
    style.opening += kAdvanceHead;
    style.tail += kAdvanceHead;
  } else {
    style.head = part_head;
    style.closing = kMultipartEnd;
    style.repeats_before_pause = true;
  }
  Viewing viewing(exchange, std::move(style));
  co_return co_await viewing.run();
}

Answer get_websocket(const Exchange& exchange) {
  if (exchange.request.websocket_key.empty()) {
    Response refusal = error_response(426, "bad_header",
                                      "this is a WebSocket: open it as one, or use stream.mjpg");
    refusal.headers = "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n";
    co_return refusal;
  }
  Viewing viewing(
      exchange,
      {.peer = Style::Peer::websocket,
       .opening = concat("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: "
                         "Upgrade\r\nSec-WebSocket-Accept: ",
                         websocket_accept(exchange.request.websocket_key), "\r\n\r\n"),
       .head = [](const Packet& packet) {
         return websocket::message_head(websocket::Opcode::binary, packet.bytes.size());
       }});
  co_return co_await viewing.run();
}

Answer get_relay(const Exchange& exchange) {
  const Response response{.content_type = "application/octet-stream"};
  Viewing viewing(exchange, {.peer = Style::Peer::node,
                             .opening = response_head(response, std::nullopt, false),
                             .head = relay_head});
  co_return co_await viewing.run();
}

}  // namespace mjpegd
