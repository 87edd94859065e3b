#pragma once

#include <memory>
#include <optional>

#include "server/stream/stream.h"

namespace mjpegd {

/// One client's hold on a stream. It keeps to that stream, and never looks it up by name again, so
/// it ends with the stream. If the stream's codec changes, it moves to a rendition of the codec
/// that it asked for. For one thread at a time.
class Viewer {
 public:
  struct Request {
    Fields keys;                 ///< Output keys.
    std::optional<Codec> codec;  ///< Unless it takes whatever the stream has.
    Reader reader;
    bool approved = false;  ///< By another node.
  };

  /// `stream_codec` is the stream's own, on whichever node it is.
  static Result<Viewer> open(std::shared_ptr<Stream> stream, Codec stream_codec, Request request);

  /// The next packet, if there is one. An error is final. Only a snapshot is told that a frame
  /// could not be encoded, since video shows the card for that.
  Result<std::optional<Packet>> take();

  /// For a viewer that was slow itself, and so must not catch up on older packets.
  void skip_to_newest() { subscription_->skip_to_newest(); }

  /// The packet that take() gave last, if it is still the newest.
  [[nodiscard]] std::optional<Packet> last_again() const;

  /// Whether there is a picture or a card; or why the newest frame has no packet.
  [[nodiscard]] Result<bool> has_picture() const;

  [[nodiscard]] bool has_local_frames() const { return subscription_->has_local_frames(); }
  [[nodiscard]] bool ended() const { return subscription_->cursor().ended(); }

 private:
  Viewer(std::shared_ptr<Stream> stream, Request request)
      : stream_(std::move(stream)), request_(std::move(request)) {}

  Result<> subscribe(Codec stream_codec);

  std::shared_ptr<Stream> stream_;
  Request request_;
  std::unique_ptr<Subscription> subscription_;
  std::optional<FrameStamp> last_;
  bool just_moved_ = false;  ///< It has had no packet yet from the rendition that it moved to.
};

}  // namespace mjpegd
