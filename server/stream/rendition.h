#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <variant>

#include "server/stream/card.h"
#include "server/stream/channel.h"
#include "server/stream/encoded_feed.h"
#include "server/stream/rate_meter.h"
#include "server/stream/signal_state.h"
#include "server/stream/status.h"

namespace mjpegd {

/// One encoding of a stream. Its job is to fill a channel while that has readers: from its feed, or
/// with the card when the feed has nothing to show. Thread-safe.
class Rendition : public std::enable_shared_from_this<Rendition> {
 public:
  using Clock = std::chrono::steady_clock;

  /// `change` is from normalize_change(), and is empty for the stream's own rendition. `rung` is
  /// one of that change's Ladder. It starts from the stream's signal, and from its newest frame
  /// unless that is null.
  static std::shared_ptr<Rendition> make(const StreamContext& context, Fields change, int rung,
                                         const Recipe& stream_recipe, const SignalState& signal,
                                         std::shared_ptr<PreparedFrame> newest);

  Channel& channel() { return channel_; }

  /// Frames in flight finish under the old recipe. The newest is encoded again under the new one,
  /// unless a newer frame follows.
  void set_stream_recipe(const Recipe& stream_recipe, bool frame_follows, Clock::time_point now);

  /// Fails if a viewer's keys don't suit the newest frame. Keys that have suited one frame are not
  /// checked again, so a viewer keeps its size when the stream's picture shrinks.
  Result<> approve();
  /// For keys that another node has approved.
  void take_as_approved();

  /// Whether it shows more of the newest frame than the stream's own keys do. Its packets are then
  /// marked, so that the rule also holds on other nodes and for viewers who came earlier.
  [[nodiscard]] bool admin_only() const;

  // While the frames are on this node.
  void offer(std::shared_ptr<PreparedFrame> frame, Clock::time_point now);
  void producer_stopped();
  void producer_woken(Clock::time_point now);

  /// Until the next offer(), it has only what forward() brings.
  void forget_frames(Clock::time_point now);

  // While they are on another. Outputs get nothing then, since they run where the producer is.
  /// Takes a packet or a card from the other node, or the reason that the relay has ended.
  void forward(const Result<Packet>& relayed, Clock::time_point now);

  /// While this node has had no frame: has cards for frames of that size shown, unless a packet
  /// comes soon.
  void expect_frames(Size frame_size, Clock::time_point now);

  /// A reader has come or gone, or has stopped being stalled.
  void readers_changed(Clock::time_point now);

  /// Sends cards and frames that were held back. It is called twice a second.
  void tick(Clock::time_point now);

  /// No more frames will come: the channel closes after those in flight.
  void close(Clock::time_point now);

  /// The priority of its work. Nothing while no reader could take a packet.
  [[nodiscard]] std::optional<Priority> priority(Clock::time_point now) const;
  [[nodiscard]] Recipe recipe() const;
  [[nodiscard]] bool has_local_frames() const;
  /// When it last had a reader, if it has none and no frames in flight.
  [[nodiscard]] std::optional<Clock::time_point> idle_since() const;
  [[nodiscard]] RenditionStatus status(Clock::time_point now) const;

 private:
  /// This node has no frames. Packets come by forward(), if another node has some.
  struct ForwardedFeed {};
  /// The channel has closed, and the last frame has been let go.
  struct EndedFeed {};

  Rendition(const StreamContext& context, Fields change, int rung);

  std::function<void()> encoder_callback();
  [[nodiscard]] bool is_streams_own() const { return change_.empty() && rung_ == 0; }
  [[nodiscard]] Recipe recipe_from(const Recipe& stream_recipe) const;

  // These need the lock.
  EncodedFeed* encoded_feed() { return std::get_if<EncodedFeed>(&feed_); }
  Result<> approve_locked();
  /// Decides what its packets are marked as, and says whether `admin_only_` has changed.
  bool update_marks(const FrameFormat& upright);
  void advance(EncodedFeed::Occasion occasion, Clock::time_point now);
  void encode(EncodedFeed& feed, EncodedFeed::Occasion occasion, Clock::time_point now);
  void publish_finished(Clock::time_point now);
  void publish(Message message, Clock::time_point now);
  void expire();

  const StreamContext context_;
  const Fields change_;
  const int rung_;
  Channel channel_;

  mutable std::mutex mutex_;
  Recipe stream_recipe_;
  Recipe recipe_;
  bool approved_ = false;
  bool admin_only_ = false;
  bool squeezed_ = false;
  std::variant<ForwardedFeed, EncodedFeed, EndedFeed> feed_;
  std::optional<NoSignalCard> card_;  ///< Always set, once make() has returned.
  SignalState signal_;
  bool wanted_ = false;  ///< A reader could take a packet, when that was last looked at.
  bool closing_ = false;
  Clock::time_point readers_changed_;
  std::optional<Error> error_;
  RateMeter frames_;
  RateMeter bytes_;
};

}  // namespace mjpegd
