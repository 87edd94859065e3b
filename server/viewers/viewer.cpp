#include "server/viewers/viewer.h"

#include <utility>

#include "encoder/codecs.h"
#include "server/stream/viewer_keys.h"

namespace mjpegd {

Result<Viewer> Viewer::open(std::shared_ptr<Stream> stream, Codec stream_codec, Request request,
                            Clock::time_point now) {
  Viewer viewer(std::move(stream), stream_codec, std::move(request));
  TRY(viewer.subscribe(now));
  return viewer;
}

Result<std::optional<Packet>> Viewer::take(Clock::time_point now) {
  std::optional<Message> message = subscription_->take(now);
  if (!message) return std::optional<Packet>();
  Packet packet = TRY(cleared(std::move(message->packet)));
  if (packet.squeezed || packet.codec != request_.codec.value_or(packet.codec)) {
    if (packet.squeezed) request_.choice.keys.set(&Reshaping::square_pixels, true);
    if (!packet.squeezed) stream_codec_ = packet.codec;
    TRY(move(now));
    return std::optional<Packet>();
  }
  // The rendition that it has moved to may be a few frames behind the one that it left.
  if (just_moved_ && last_ && packet.stamp.sequence < last_->sequence)
    return std::optional<Packet>();
  just_moved_ = false;
  before_last_ = std::exchange(last_, packet.stamp);
  return std::optional(std::move(packet));
}

std::uint64_t Viewer::skip_to_newest() {
  subscription_->skip_to_newest();
  const std::uint64_t before = std::exchange(missed_, subscription_->cursor().dropped());
  return missed_ - before;
}

Result<> Viewer::move_to_rung(int rung, Clock::time_point now) {
  request_.choice.rung = rung;
  request_.reader.watches_movement = true;  // It is what tells the viewer when to move again.
  return move(now);
}

void Viewer::watch_movement(bool watches, Clock::time_point now) {
  if (std::exchange(request_.reader.watches_movement, watches) == watches) return;
  stream_->watch_movement(*subscription_, watches, now);
  if (watches && !has_local_frames()) request_.needs_relay();
}

std::optional<Packet> Viewer::last_again() const {
  const std::optional<Message> newest = subscription_->cursor().peek_newest(Reader::Kind::viewer);
  if (!newest || !last_ || subscription_->cursor().waiting() > 0) return {};
  Result<Packet> packet = cleared(newest->packet);
  if (!packet || packet->stamp.arrival != last_->arrival || packet->codec != request_.codec)
    return {};
  return std::move(*packet);
}

Result<bool> Viewer::has_picture() const {
  const Cursor& cursor = subscription_->cursor();
  if (const std::optional<Message> still = cursor.peek_newest(Reader::Kind::snapshot))
    TRY(cleared(still->packet));
  return cursor.waiting() > 0;
}

Result<Packet> Viewer::cleared(Result<Packet> packet) const {
  if (!packet) return packet;
  if (packet->admin_only && request_.clearance != Clearance::admin) return shows_more_refusal();
  if (request_.clearance == Clearance::link) packet->stamp.meta.reset();
  return packet;
}

Result<> Viewer::move(Clock::time_point now) {
  TRY(subscribe(now));
  just_moved_ = true;
  missed_ = 0;
  request_.reader.wake();
  return {};
}

Result<> Viewer::subscribe(Clock::time_point now) {
  Stream::Choice choice = request_.choice;
  choice.for_admin = request_.clearance == Clearance::admin;
  RecipePatch& keys = choice.keys;
  // The keys name the codec only if they must, so that the stream's own rendition is shared.
  if (request_.codec && *request_.codec != stream_codec_) {
    // A browser must get a picture, even if only the stream's own codec fits its ceilings.
    if (codec_info(*request_.codec).shown_by_browsers)
      keys = RecipePatch().set(&Settings::max_bytes, 0).set(&Settings::bitrate, 0).add(keys);
    keys.set(&Settings::codec, *request_.codec);
  }
  if (request_.reader.kind == Reader::Kind::snapshot) {
    // A snapshot is of the newest frame, whatever the video leaves out.
    const Recipe streams = stream_->recipe();
    for (const auto ceiling : {&Recipe::fps, &Recipe::idle_fps}) {
      keys.erase(ceiling);
      if (streams.*ceiling) keys.set(ceiling, {});
    }
  }
  subscription_ = TRY(stream_->subscribe(choice, request_.reader, now));
  // Keys that suited one rung suit them all, though the stream's picture may have shrunk since.
  request_.choice.approved |= request_.adapts && subscription_->approved();
  if (!has_local_frames()) request_.needs_relay();
  return {};
}

}  // namespace mjpegd
