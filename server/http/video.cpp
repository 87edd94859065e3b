#include "server/http/video.h"

#include <fmt/core.h>

#include "encoder/codecs.h"
#include "proto/websocket.h"
#include "server/http/location.h"
#include "server/http/lone_card.h"
#include "server/http/ustreamer.h"
#include "server/http/viewer_query.h"
#include "server/log/log.h"
#include "server/net/duplex.h"
#include "server/viewers/adaptation.h"

namespace mjpegd {
namespace {

/// Chromium shows a part only when the next begins, so the last frame before a pause is sent twice.
Wakeup::Clock::duration pause_after(const Packet& packet) {
  using Seconds = std::chrono::duration<double>;
  return std::chrono::duration_cast<Wakeup::Clock::duration>(
      std::clamp(1.5 * period_of(packet.format.rate), Seconds(0.4), Seconds(3)));
}

/// How packets are wrapped on a viewer's connection.
struct Wrapping {
  enum class Peer : std::uint8_t { plain, websocket, node };

  Peer peer = Peer::plain;
  std::optional<Codec> codec;  ///< Unless it takes whatever the stream has.
  std::function<std::string(const ViewerList::Entry&)> opening;  ///< With the response's head.
  std::function<std::string(const Packet&, const ViewerList::Listing&)> head;  ///< It may be null.
  std::string tail;
  std::string_view closing;
  bool repeats_before_pause = false;
};

class VideoSender {
 public:
  VideoSender(const Exchange& exchange, Wrapping wrapping)
      : exchange_(exchange),
        connection_(exchange.connection),
        wrapping_(std::move(wrapping)),
        duplex_(connection_) {}

  Answer run() {
    const Location location = co_await locate(exchange_);
    if (!location) co_return no_such_stream(exchange_);
    Result<> going = open_viewer(location);
    if (going && location.owner) going = co_await await_owner(*location.owner);
    if (!going) co_return error_response(going.error());

    // Another node's viewers are in that node's list.
    listing_.emplace(exchange_.service.viewers,
                     ustreamer::describe_viewer(exchange_.request, to_node() ? "" : location.name));
    const bool head_only = exchange_.request.method == "HEAD";
    std::string opening = wrapping_.opening(listing_->read());
    if (head_only) opening.resize(opening.find("\r\n\r\n") + 4);
    going = co_await connection_.write(opening);
    if (going && !head_only) {
      connection_.expect_silence();
      end_with_its_token(location.name);
      going = co_await duplex_.run(listen(), send_frames(location.name));
    }
    if (!going) log::debug(fmt::format("viewer {}: {}", connection_.peer(), going.error().message));
    co_return std::nullopt;
  }

 private:
  [[nodiscard]] bool to_node() const { return wrapping_.peer == Wrapping::Peer::node; }
  [[nodiscard]] bool on_websocket() const { return wrapping_.peer == Wrapping::Peer::websocket; }

  /// The viewer is cut as soon as it would no longer be let in with the same clearance.
  void end_with_its_token(const std::string& stream) {
    const Right right = clearance_ == Clearance::admin ? Right::admin : Right::pictures;
    connection_.keep_checking([&tokens = exchange_.service.tokens, right, caller = exchange_.caller,
                               stream] { return tokens.check(right, caller, stream); });
  }

  Result<> open_viewer(const Location& location) {
    const Result<Viewer::Request> request = viewer_request(
        exchange_, location.name, wrapping_.codec,
        {to_node() ? Reader::Kind::node : Reader::Kind::viewer, duplex_.writer().notifier()});
    if (!request) return request.error();
    Result<Viewer> viewer =
        location.stream
            ? Viewer::open(location.stream, location.stream->recipe().settings.codec, *request)
            : exchange_.service.cluster.open_viewer(*location.owner, *request);
    if (!viewer) return viewer.error();
    viewer_.emplace(std::move(*viewer));
    clearance_ = request->clearance;
    if (request->adapts)
      adaptation_.emplace(Ladder(request->choice.keys), connection_.round_trip());
    return {};
  }

  /// The viewer's next packet, if there is one.
  Result<std::optional<Packet>> take() {
    if (std::exchange(waits_, connection_.waits_to_send()) != connection_.waits_to_send())
      missed_ += viewer_->skip_to_newest();
    Result<std::optional<Packet>> taken = viewer_->take();
    if (!taken || !*taken) return taken;
    Packet& packet = **taken;
    const std::uint64_t missed = std::exchange(missed_, 0);
    // Even a frame that rests is news to a viewer that did not get the one before.
    if (std::exchange(first_of_rendition_, false) || missed > 0) packet.stamp.resting = false;
    if (!adaptation_) return taken;

    const int rung = adaptation_->rung();
    adaptation_->observe(
        {Wakeup::Clock::now().time_since_epoch(),
         std::max(period_of(packet.stamp, packet.format), period_of(packet.format.rate)),
         packet.bytes.size(), missed, connection_.queued_bytes()});
    if (adaptation_->rung() == rung) return taken;
    log::debug(fmt::format("viewer {}: from rung {} to {}", connection_.peer(), rung,
                           adaptation_->rung()));
    if (const Result<> moved = viewer_->move_to_rung(adaptation_->rung()); !moved)
      return moved.error();
    first_of_rendition_ = true;
    if (!viewer_->has_local_frames()) exchange_.service.cluster.update_relays();
    return std::optional<Packet>();
  }

  /// Only the owner knows whether the keys suit the frames, so its refusal is waited for.
  Task<Result<>> await_owner(const RemoteStream& owner) {
    const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + NodeClient::kPatience;
    Result<bool> begun = viewer_->has_picture();
    for (bool waits = owner.reachable && owner.last_frame; waits && begun && !*begun;) {
      waits = co_await duplex_.writer().wait(deadline);
      begun = viewer_->has_picture();
    }
    if (!begun && begun.error().code != Error::Code::io) co_return begun.error();
    co_return Result<>();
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

  /// It holds a packet only while it writes it. So all that a stalled viewer keeps in memory is
  /// with the service's unread packets, where it can be freed.
  Task<Result<>> send_frames(std::string stream) {
    Result<> going;
    Wakeup::Clock::time_point repeat_at = Wakeup::kNever;
    for (bool paused = false; going && !duplex_.read_outcome();) {
      if (connection_.backlogged()) going = co_await connection_.wait_for_backlog();
      if (going && pong_)
        going = co_await send_message(websocket::Opcode::pong, *std::exchange(pong_, std::nullopt));
      if (!going || duplex_.read_outcome()) break;
      Result<std::optional<Packet>> taken = take();
      if (!taken && taken.error().code == Error::Code::forbidden) {
        refused_ = true;
        break;
      }
      if (!taken) co_return taken.error();
      if (to_node() && !viewer_->has_local_frames()) break;

      std::optional<Packet>& packet = *taken;
      if (packet && wrapping_.repeats_before_pause) {
        // A frame that shows nothing new can wait for the next.
        repeat_at =
            packet->stamp.resting ? Wakeup::kNever : Wakeup::Clock::now() + pause_after(*packet);
      } else if (paused) {
        repeat_at = Wakeup::kNever;
        if (!packet && wrapping_.repeats_before_pause) packet = viewer_->last_again();
      }
      if (packet) {
        listing_->count_frame();
        const std::string head = wrapping_.head ? wrapping_.head(*packet, *listing_) : "";
        going =
            co_await connection_.write_to_viewer(head, packet->bytes, std::move(packet->buffer),
                                                 wrapping_.tail, exchange_.service.unread_packets);
      } else if (to_node()) {
        going = co_await connection_.write("\n");
      }
      if (!going || viewer_->ended()) break;
      paused = !co_await duplex_.writer().wait(to_node() ? Wakeup::Clock::now() + kRelayHeartbeat
                                                         : repeat_at);
    }
    if (going && link_has_ended()) going = co_await show_link_has_ended(std::move(stream));
    if (!going) co_return going;
    if (!on_websocket()) co_return co_await connection_.write(wrapping_.closing);
    co_return co_await send_message(websocket::Opcode::close, std::string(close_code()));
  }

  /// Why the viewer's reading has ended, if that was not its own wish.
  [[nodiscard]] std::optional<Error::Code> cut_for() const {
    const std::optional<Result<>>& outcome = duplex_.read_outcome();
    return outcome && !*outcome ? std::optional(outcome->error().code) : std::nullopt;
  }

  [[nodiscard]] bool link_has_ended() const {
    return clearance_ == Clearance::link && cut_for() == Error::Code::unauthorized &&
           wrapping_.peer == Wrapping::Peer::plain && wrapping_.codec == Codec::jpeg;
  }

  /// A browser keeps showing the last part, which would pass for a live picture.
  Task<Result<>> show_link_has_ended(std::string stream) {
    const std::optional<Packet> card = co_await make_lone_card(
        exchange_, std::move(stream), output_keys_in(exchange_.request), "this link has expired");
    Result<> going;
    // Chromium shows a part only when the next begins.
    for (int sent = 0; card && going && sent < 2; ++sent) {
      const std::string head = wrapping_.head ? wrapping_.head(*card, *listing_) : "";
      going = co_await connection_.write(head, card->bytes, wrapping_.tail);
    }
    co_return going;
  }

  [[nodiscard]] std::string_view close_code() const {
    if (refused_ || cut_for() == Error::Code::unauthorized || cut_for() == Error::Code::forbidden)
      return websocket::kPolicyViolation;
    return cut_for() ? websocket::kProtocolError : websocket::kNormalClosure;
  }

  Task<Result<>> send_message(websocket::Opcode opcode, std::string payload) {
    const std::string head = websocket::message_head(opcode, payload.size());
    co_return co_await connection_.write(head, bytes_of(payload));
  }

  const Exchange& exchange_;
  Connection& connection_;
  const Wrapping wrapping_;
  Duplex duplex_;
  std::optional<Viewer> viewer_;
  std::optional<ViewerList::Listing> listing_;
  std::optional<Adaptation> adaptation_;
  Clearance clearance_ = Clearance::link;
  bool refused_ = false;  ///< Its keys have come to show more than it may see.
  bool first_of_rendition_ = true;
  std::uint64_t waits_ = 0;
  std::uint64_t missed_ = 0;  ///< Frames since the last that was taken.
  std::optional<std::string> pong_;
};

std::string plain_part_head(const Packet& packet, const ViewerList::Listing& /*viewer*/) {
  return part_head(packet, "");
}

/// It remembers the number of the part before.
auto part_head_as_ustreamer() {
  return [last = std::optional<std::uint64_t>()](const Packet& packet,
                                                 const ViewerList::Listing& viewer) mutable {
    const std::uint64_t sequence = packet.stamp.sequence;
    const std::uint64_t skipped = last && sequence > *last ? sequence - *last - 1 : 0;
    last = sequence;
    return part_head(packet,
                     ustreamer::part_headers(packet, skipped, viewer.read().frames_per_second));
  };
}

/// A value that is wrong is refused when the viewer is opened.
bool asks_for_meta(const Request& request) {
  const Result<Options> own = read_viewer_options(request.target.query);
  return own && own->meta;
}

}  // namespace

Answer send_multipart(const Exchange& exchange, Codec codec) {
  const std::optional<bool> advance = ustreamer::switch_in(exchange.request, "advance_headers");
  if (!advance)
    co_return error_response({Error::Code::bad_option, "advance_headers is a switch: give 1 or 0"});
  const bool for_browsers = codec_info(codec).shown_by_browsers;
  const bool in_advance = *advance && for_browsers;
  Wrapping wrapping{.codec = codec, .tail = std::string(kPartEnd)};
  wrapping.opening = [&exchange, in_advance](const ViewerList::Entry& viewer) {
    // Without the header, nginx holds a frame back.
    Response response{.content_type = kMultipartType,
                      .headers = "X-Accel-Buffering: no\r\n" + exchange.cors_headers};
    if (exchange.request.target.path == "/stream")
      response.headers += ustreamer::cookie_header(viewer);
    return response_head(response, std::nullopt, false).append(in_advance ? kAdvanceHead : "");
  };
  if (in_advance) {
    wrapping.tail += kAdvanceHead;
  } else {
    wrapping.head = plain_part_head;
    if (ustreamer::asks_for(exchange.request, "extra_headers"))
      wrapping.head = part_head_as_ustreamer();
    wrapping.closing = kMultipartEnd;
    wrapping.repeats_before_pause = for_browsers;
  }
  VideoSender sender(exchange, std::move(wrapping));
  co_return co_await sender.run();
}

Answer get_websocket(const Exchange& exchange) {
  if (exchange.request.websocket_key.empty()) {
    Response refusal = error_response(426, "bad_header",
                                      "this is a WebSocket: open it as one, or use stream.mjpg");
    refusal.headers = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n";
    co_return refusal;
  }
  const CodecInfo* named = find_codec(query_value(exchange.request, "codec").value_or(""));
  Wrapping wrapping = {.peer = Wrapping::Peer::websocket,
                       .codec = named != nullptr ? named->codec : Codec::jpeg};
  wrapping.opening = [&exchange](const ViewerList::Entry& /*viewer*/) {
    return fmt::format(
        "HTTP/1.1 101 Switching Protocols\r\n{}"
        "Upgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Accept: {}\r\n\r\n",
        date_header(), websocket_accept(exchange.request.websocket_key));
  };
  wrapping.head = [with_meta = asks_for_meta(exchange.request)](
                      const Packet& packet, const ViewerList::Listing& /*viewer*/) {
    std::string head = websocket::message_head(websocket::Opcode::binary, packet.bytes.size());
    if (!with_meta) return head;
    const std::string text = stamp_json(packet.stamp);
    return websocket::message_head(websocket::Opcode::text, text.size()) + text + head;
  };
  VideoSender sender(exchange, std::move(wrapping));
  co_return co_await sender.run();
}

Answer get_relay(const Exchange& exchange) {
  Wrapping wrapping = {.peer = Wrapping::Peer::node};
  wrapping.opening = [](const ViewerList::Entry& /*viewer*/) {
    return response_head({.content_type = "application/octet-stream"}, std::nullopt, false);
  };
  wrapping.head = [](const Packet& packet, const ViewerList::Listing& /*viewer*/) {
    return relay_head(packet);
  };
  VideoSender sender(exchange, std::move(wrapping));
  co_return co_await sender.run();
}

}  // namespace mjpegd
