#include "server/stream/viewer.h"

#include <utility>

#include "encoder/codecs.h"

namespace mjpegd {

Result<Viewer> Viewer::open(std::shared_ptr<Stream> stream, Codec stream_codec, Request request) {
  Viewer viewer(std::move(stream), std::move(request));
  if (const Result<> subscribed = viewer.subscribe(stream_codec); !subscribed)
    return subscribed.error();
  return viewer;
}

Result<std::optional<Packet>> Viewer::take() {
  std::optional<Message> message = subscription_->take();
  if (!message) return std::optional<Packet>();
  if (!message->packet) return message->packet.error();
  Packet& packet = *message->packet;
  if (packet.codec != request_.codec.value_or(packet.codec)) {
    if (const Result<> moved = subscribe(packet.codec); !moved) return moved.error();
    just_moved_ = true;
    request_.reader.wake();
    return std::optional<Packet>();
  }
  // The rendition that it has moved to may be a few frames behind the one that it left.
  if (just_moved_ && last_ && packet.stamp.sequence < last_->sequence)
    return std::optional<Packet>();
  just_moved_ = false;
  last_ = packet.stamp;
  return std::optional(std::move(packet));
}

std::optional<Packet> Viewer::last_again() const {
  const std::optional<Message> newest = subscription_->cursor().peek_newest(Reader::Kind::viewer);
  if (!newest || !last_ || subscription_->cursor().waiting() > 0) return {};
  const Packet& packet = *newest->packet;
  if (packet.stamp.arrival != last_->arrival || packet.codec != request_.codec) return {};
  return packet;
}

Result<bool> Viewer::has_picture() const {
  const Cursor& cursor = subscription_->cursor();
  const std::optional<Message> still = cursor.peek_newest(Reader::Kind::snapshot);
  if (still && !still->packet) return still->packet.error();
  return cursor.waiting() > 0;
}

Result<> Viewer::subscribe(Codec stream_codec) {
  Fields keys = request_.keys;
  // The keys name the codec only if they must, so that the stream's own rendition is shared.
  if (request_.codec && *request_.codec != stream_codec) {
    const CodecInfo& wanted = codec_info(*request_.codec);
    // A browser must get a picture, even if only the stream's own codec fits its ceilings.
    if (wanted.shown_by_browsers)
      keys.insert(keys.begin(), {{"max_bytes", "off"}, {"bitrate", "off"}});
    keys.push_back({"codec", std::string(wanted.name)});
  }
  if (request_.reader.kind == Reader::Kind::snapshot) {
    // A snapshot is of the newest frame, whatever the video leaves out.
    Result<Fields> checked = normalize_change(keys);
    if (!checked) return checked.error();
    keys = std::move(*checked);
    take_field(keys, "fps");
    if (stream_->recipe().fps) keys.push_back({"fps", "off"});
  }
  auto subscription = stream_->subscribe(keys, request_.reader, request_.approved);
  if (!subscription) return subscription.error();
  subscription_ = std::move(*subscription);
  return {};
}

}  // namespace mjpegd
