#include "server/http/viewer.h"

#include <fmt/core.h>

#include "encoder/j2k/markers.h"
#include "proto/values.h"
#include "proto/websocket.h"
#include "server/http/location.h"
#include "server/log/log.h"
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

/// The keys of a route that gives one codec, for a stream whose own is `streams`. They name it only
/// if they must, so that the stream's own rendition is shared where it can be.
Result<Fields> keys_for(const Request& request, Codec codec, Codec streams) {
  Fields keys = output_keys(request);
  const std::string name(codec_name(codec));
  const Result<Options> asked =
      apply_options({}, {{"codec", query_value(request, "codec").value_or(name)}});
  if (asked && asked->output.settings.codec != codec)
    return Error{Error::Code::bad_option,
                 fmt::format("this URL gives {}: use stream.mjpg or snapshot.jpg for jpeg, and "
                             "stream.j2k or snapshot.jp2 for j2k",
                             name)};
  if (codec == streams || !asked) return keys;
  // What JPEG 2000 fits in, a JPEG may not.
  if (codec == Codec::jpeg) keys.insert(keys.begin(), {{"max_bytes", "off"}, {"bitrate", "off"}});
  keys.push_back({"codec", name});
  return keys;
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
  std::optional<Codec> codec;  ///< Unless it takes whatever the stream has.
  std::string opening;         ///< With the response's head.
  std::function<std::string(const Packet&)> head = [](const Packet&) { return ""; };
  std::string tail;
  std::string_view closing;
  bool repeats_before_pause = false;
};

class VideoSender {
 public:
  VideoSender(const Exchange& exchange, Style style)
      : exchange_(exchange),
        connection_(exchange.connection),
        style_(std::move(style)),
        duplex_(connection_) {}

  Answer run() {
    const Location location = co_await locate(exchange_);
    if (!location) co_return no_such_stream(exchange_);
    name_ = location.name;
    const Codec streams = location.stream ? location.stream->status().recipe.settings.codec
                                          : location.owner->advert.codec;
    Result<Stream::Subscription> subscription = subscribe(location, streams);
    if (subscription && location.owner)
      subscription = co_await await_owner(*location.owner, std::move(*subscription));
    if (!subscription) co_return error_response(subscription.error());
    subscription_ = std::move(*subscription);
    const bool head_only = exchange_.request.method == "HEAD";
    const std::string_view opening = style_.opening;
    Result<> going = co_await connection_.write(
        head_only ? opening.substr(0, opening.find("\r\n\r\n") + 4) : opening);
    if (going && !head_only) {
      connection_.expect_silence();
      going = co_await duplex_.run(listen(), send_frames());
    }
    if (!going) log::debug(fmt::format("viewer {}: {}", connection_.peer(), going.error().message));
    co_return std::nullopt;
  }

 private:
  [[nodiscard]] bool to_node() const { return style_.peer == Style::Peer::node; }
  [[nodiscard]] bool on_websocket() const { return style_.peer == Style::Peer::websocket; }

  Result<Stream::Subscription> subscribe(const Location& location, Codec streams) {
    const Result<Fields> keys = style_.codec ? keys_for(exchange_.request, *style_.codec, streams)
                                             : output_keys(exchange_.request);
    if (!keys) return keys.error();
    const Rendition::Subscriber subscriber{
        .wake = duplex_.writer().notifier(),
        .node = to_node(),
        .pinned = to_node() && query_value(exchange_.request, "pinned") == "1"};
    if (location.stream) return location.stream->subscribe(*keys, subscriber);
    auto subscription = exchange_.service.hub.subscribe_remote(
        name_, location.owner ? location.owner->advert.size : std::nullopt, *keys, subscriber);
    exchange_.service.cluster.update_relays();
    return subscription;
  }

  /// Only the owner knows whether the keys suit the frames.
  Task<Result<Stream::Subscription>> await_owner(const RemoteStream& owner,
                                                 Stream::Subscription subscription) {
    const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + Link::kPatience;
    for (bool waits = owner.reachable && owner.last_frame; waits && !subscription->begun();)
      waits = co_await duplex_.writer().wait(deadline);
    const std::optional<Result<Packet>> first = subscription->still();
    if (first && !*first && first->error().code != Error::Code::io) co_return first->error();
    co_return subscription;
  }

  /// Moves to another rendition if the stream turns out to have the other codec, or changes to it.
  Result<std::optional<Packet>> take(bool slow) {
    std::optional<Result<Packet>> newest =
        slow ? subscription_->take() : subscription_->take_in_turn();
    if (!newest || !*newest) return std::optional<Packet>();
    const Codec codec = (*newest)->codec;
    if (codec == style_.codec.value_or(codec)) return std::optional(std::move(**newest));
    Result<Stream::Subscription> other = subscribe({name_}, codec);
    if (!other) return other.error();
    subscription_ = std::move(*other);
    duplex_.writer().notify();
    return std::optional<Packet>();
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

  Task<Result<>> send_frames() {
    Result<> going;

    std::optional<Packet> to_repeat;
    std::uint64_t waits = 0;
    for (bool paused = false; going && !duplex_.read_outcome();) {
      if (connection_.backlogged()) going = co_await connection_.wait_for_backlog();
      const bool slow =
          std::exchange(waits, connection_.waits_to_send()) != connection_.waits_to_send();
      if (going && pong_)
        going = co_await send_message(websocket::Opcode::pong, *std::exchange(pong_, std::nullopt));
      Result<std::optional<Packet>> taken = take(slow);
      if (!taken) co_return taken.error();
      std::optional<Packet>& packet = *taken;
      if (packet) {
        if (style_.repeats_before_pause) to_repeat = packet;
      } else if (paused) {
        packet.swap(to_repeat);
      }
      if (to_node() && subscription_->relayed()) break;
      if (going && packet) {
        const std::string head = style_.head(*packet);
        going = co_await connection_.write(head, packet->bytes, style_.tail);
      }
      if (going && !packet && to_node()) going = co_await connection_.write("\n");
      if (!going || subscription_->ended()) break;
      packet.reset();
      const Wakeup::Clock::time_point now = Wakeup::Clock::now();
      paused = !co_await duplex_.writer().wait(to_repeat   ? now + pause_after(*to_repeat)
                                               : to_node() ? now + kRelayHeartbeat
                                                           : Wakeup::kNever);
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
  std::string name_;
  Stream::Subscription subscription_;
  std::optional<std::string> pong_;
};

Answer snapshot(const Exchange& exchange, Codec codec) {
  constexpr std::int64_t kLongestDelay = 1'000'000'000'000;
  const std::string delay_text = query_value(exchange.request, "max_delay").value_or("off");
  const auto max_delay =
      delay_text == "off" ? kLongestDelay : parse_integer(delay_text, 0, kLongestDelay);
  if (!max_delay) {
    co_return error_response(
        {Error::Code::bad_option,
         fmt::format("max_delay can't be {}: give milliseconds", quote(delay_text))});
  }
  const auto oldest = std::chrono::system_clock::now() - std::chrono::milliseconds(*max_delay);

  const LocalOrForwarded found = co_await find_or_forward(exchange);
  if (!found.stream) co_return found.answer;
  const std::shared_ptr<Stream>& stream = found.stream;
  Wakeup wakeup(exchange.connection.executor());
  // A snapshot is of the newest frame, whatever the video leaves out.
  const Recipe recipe = stream->status().recipe;
  Result<Fields> keys = keys_for(exchange.request, codec, recipe.settings.codec);
  if (keys) keys = normalize_change(*keys);
  if (!keys) co_return error_response(keys.error());
  take_field(*keys, "fps");
  if (recipe.fps) keys->push_back({"fps", "off"});
  const auto subscription = stream->subscribe(*keys, {.wake = wakeup.notifier()});
  if (!subscription) co_return error_response(subscription.error());
  const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + kSnapshotTimeout;
  for (bool in_time = true; in_time; in_time = co_await wakeup.wait(deadline)) {
    (*subscription)->take();
    const std::optional<Result<Packet>> newest = (*subscription)->still();
    if (newest && !*newest) co_return error_response(newest->error());
    if (newest && (*newest)->stamp.arrival >= oldest && (*newest)->codec == codec) {
      co_return Response{.content_type = codec == Codec::jpeg ? "image/jpeg" : "image/jp2",
                         .headers = stamp_headers((*newest)->stamp),
                         .text = codec == Codec::jpeg ? "" : j2k::jp2_prefix(**newest),
                         .packet = **newest};
    }
    if ((*subscription)->ended()) break;
  }
  co_return error_response(
      {Error::Code::unavailable, fmt::format("no frame came in {} s: check the stream's producer",
                                             kSnapshotTimeout.count())});
}

Answer video(const Exchange& exchange, Codec codec) {
  const std::optional<bool> advance =
      parse_switch(query_value(exchange.request, "advance_headers").value_or("off"));
  if (!advance)
    co_return error_response({Error::Code::bad_option, "advance_headers is a switch: give 1 or 0"});
  // Without the header, nginx holds a frame back.
  const Response response{.content_type = kMultipartType,
                          .headers = "X-Accel-Buffering: no\r\n" + exchange.cors_headers};
  Style style{.codec = codec,
              .opening = response_head(response, std::nullopt, false),
              .tail = std::string(kPartEnd)};
  if (*advance && codec == Codec::jpeg) {
    style.opening += kAdvanceHead;
    style.tail += kAdvanceHead;
  } else {
    style.head = part_head;
    style.closing = kMultipartEnd;
    style.repeats_before_pause = codec == Codec::jpeg;
  }
  VideoSender sender(exchange, std::move(style));
  co_return co_await sender.run();
}

}  // namespace

Answer get_snapshot(const Exchange& exchange) { return snapshot(exchange, Codec::jpeg); }
Answer get_jp2_snapshot(const Exchange& exchange) { return snapshot(exchange, Codec::j2k); }
Answer get_video(const Exchange& exchange) { return video(exchange, Codec::jpeg); }
Answer get_j2k_video(const Exchange& exchange) { return video(exchange, Codec::j2k); }

Answer get_websocket(const Exchange& exchange) {
  if (exchange.request.websocket_key.empty()) {
    Response refusal = error_response(426, "bad_header",
                                      "this is a WebSocket: open it as one, or use stream.mjpg");
    refusal.headers = "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n";
    co_return refusal;
  }
  VideoSender sender(
      exchange,
      {.peer = Style::Peer::websocket,
       .codec = query_value(exchange.request, "codec") == "j2k" ? Codec::j2k : Codec::jpeg,
       .opening =
           fmt::format("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: "
                       "Upgrade\r\nSec-WebSocket-Accept: {}\r\n\r\n",
                       websocket_accept(exchange.request.websocket_key)),
       .head = [](const Packet& packet) {
         return websocket::message_head(websocket::Opcode::binary, packet.bytes.size());
       }});
  co_return co_await sender.run();
}

Answer get_relay(const Exchange& exchange) {
  const Response response{.content_type = "application/octet-stream"};
  VideoSender sender(exchange, {.peer = Style::Peer::node,
                                .opening = response_head(response, std::nullopt, false),
                                .head = relay_head});
  co_return co_await sender.run();
}

}  // namespace mjpegd
