#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "server/stream/stream.h"

namespace mjpegd {

/// How much of a stream a viewer may see. Each includes those before it.
enum class Clearance : std::uint8_t {
  link,    ///< The pictures, without their metadata.
  viewer,  ///< All that the stream's own keys show.
  admin,   ///< Also what those keys cut away, but not what is masked.
};

/// One client's hold on a stream. It keeps to that stream, and never looks it up by name again, so
/// it ends with the stream. If the stream's codec changes, it moves to a rendition of the codec
/// that it asked for. Every packet for a client passes here, so this is where its clearance holds.
/// For one thread at a time.
class Viewer {
 public:
  using Clock = Channel::Clock;

  struct Request {
    Stream::Choice choice;
    std::optional<Codec> codec;  ///< If it is not set, it takes whatever the stream has.
    Reader reader;
    bool adapts = false;
    Clearance clearance = Clearance::viewer;
    /// Is called when it has subscribed to a rendition that has no frames on this node.
    std::function<void()> needs_relay = [] {};
  };

  /// `stream_codec` is the stream's own, on whichever node it is.
  static Result<Viewer> open(std::shared_ptr<Stream> stream, Codec stream_codec, Request request,
                             Clock::time_point now = Clock::now());

  /// The next packet, if there is one. An error is final. Only a snapshot is told that a frame
  /// could not be encoded, since video shows the card for that.
  Result<std::optional<Packet>> take(Clock::time_point now = Clock::now());

  /// Passes over older packets, and gives how many it has missed since it last did this.
  std::uint64_t skip_to_newest();

  /// The packet that take() gave last counts as not sent, so another rung may give an older one.
  void put_back() { last_ = before_last_; }
  /// Goes on with another rung of its ladder.
  Result<> move_to_rung(int rung, Clock::time_point now);
  /// Whether the stream is to say in its stamps when the picture last moved.
  void watch_movement(bool watches, Clock::time_point now);

  /// The packet that take() gave last, if it is still the newest.
  [[nodiscard]] std::optional<Packet> last_again() const;

  /// Whether there is a picture or a card; or why the newest frame has no packet.
  [[nodiscard]] Result<bool> has_picture() const;

  [[nodiscard]] const std::shared_ptr<Stream>& stream() const { return stream_; }
  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] bool has_local_frames() const { return subscription_->has_local_frames(); }
  [[nodiscard]] bool ended() const { return subscription_->cursor().ended(); }

 private:
  Viewer(std::shared_ptr<Stream> stream, Codec stream_codec, Request request)
      : stream_(std::move(stream)), stream_codec_(stream_codec), request_(std::move(request)) {}

  /// The packet as this viewer may have it.
  [[nodiscard]] Result<Packet> cleared(Result<Packet> packet) const;
  Result<> subscribe(Clock::time_point now);
  Result<> move(Clock::time_point now);

  std::shared_ptr<Stream> stream_;
  Codec stream_codec_;
  Request request_;
  std::unique_ptr<Subscription> subscription_;
  std::optional<FrameStamp> last_;
  std::optional<FrameStamp> before_last_;
  std::uint64_t missed_ = 0;  ///< What its cursor had dropped at the last skip_to_newest().
  bool just_moved_ = false;   ///< It has had no packet yet from the rendition that it moved to.
};

}  // namespace mjpegd
