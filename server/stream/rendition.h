#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "server/stream/card_feed.h"
#include "server/stream/channel.h"
#include "server/stream/encoded_feed.h"
#include "server/stream/motion_state.h"
#include "server/stream/rate_meter.h"
#include "server/stream/relayed_feed.h"
#include "server/stream/status.h"

namespace mjpegd {

/// One encoding of a stream. Its job is to fill a channel while that has readers: from the encoded
/// feed if the frames are on this node, from the relayed feed if they are not, and from the card
/// feed when neither has anything to show. Thread-safe.
class Rendition : public std::enable_shared_from_this<Rendition> {
 public:
  using Clock = std::chrono::steady_clock;

  /// `keys` are empty for the stream's own rendition, and `rung` is one of their Ladder. A
  /// `patchable` one has the same pixels as one that is not. It starts from the stream's newest
  /// frame, unless that is null.
  static std::shared_ptr<Rendition> make(std::shared_ptr<StreamContext> context, RecipePatch keys,
                                         int rung, bool patchable, const Recipe& stream_recipe,
                                         std::shared_ptr<PreparedFrame> newest);

  Channel& channel() { return channel_; }
  [[nodiscard]] const RecipePatch& keys() const { return keys_; }
  [[nodiscard]] int rung() const { return rung_; }
  [[nodiscard]] bool patchable() const { return patchable_; }
  [[nodiscard]] bool is_streams_own() const { return keys_.empty() && rung_ == 0; }

  /// Frames in flight finish under the old recipe. The newest is encoded again under the new one,
  /// unless a newer frame follows.
  void set_stream_recipe(const Recipe& stream_recipe, bool frame_follows, Clock::time_point now);

  /// Fails if a viewer's keys don't suit the newest frame. Keys that have suited one frame are not
  /// checked again, so a viewer keeps its size when the stream's picture shrinks.
  Result<> approve();
  /// This is for keys that another node has approved.
  void take_as_approved();

  /// Whether it shows more of the newest frame than the stream's own keys do. Its packets are then
  /// marked, so that the rule also holds on other nodes and for viewers who came earlier.
  [[nodiscard]] bool admin_only() const;

  /// Tells the outputs that wait for movement if there is any in the part that it shows. A `first`
  /// frame has none.
  void look_for_movement(const PreparedFrame& frame, bool first, Clock::time_point now);
  /// Adds its plan to the frame's sharing, if it is going to encode the frame.
  void announce(PreparedFrame& frame, Clock::time_point now);
  void offer(std::shared_ptr<PreparedFrame> frame, Clock::time_point now);
  /// Until the next offer(), it has only its relayed feed.
  void forget_frames(Clock::time_point now);

  /// A reader has come or gone, or has stopped being stalled.
  void readers_changed(Clock::time_point now);
  /// These count the readers that watch for movement.
  void add_watcher(Clock::time_point now);
  void remove_watcher() { --watchers_; }
  [[nodiscard]] bool is_watched() const { return watchers_ > 0; }
  /// Sends cards and frames that were held back. It is called twice a second.
  void tick(Clock::time_point now);
  /// No more frames will come: the channel closes after those in flight.
  void close(Clock::time_point now);

  /// The priority of its work. Nothing while no reader could take a packet.
  [[nodiscard]] std::optional<Priority> priority(Clock::time_point now) const;
  [[nodiscard]] Recipe recipe() const;
  /// Null while the frames are on this node, and once it has closed.
  [[nodiscard]] std::shared_ptr<RelayedFeed> relayed_feed() const;
  /// When it last had a reader, if it has none and no frames in flight.
  [[nodiscard]] std::optional<Clock::time_point> unused_since() const;
  [[nodiscard]] RenditionStatus status(Clock::time_point now) const;

 private:
  Rendition(std::shared_ptr<StreamContext> context, RecipePatch keys, int rung, bool patchable);
  std::function<void()> feed_callback();

  // These need the lock.
  bool follow_recipe(const Recipe& stream_recipe);
  void use_frame(std::shared_ptr<PreparedFrame> frame, Clock::time_point now);
  void begin_relayed_feed();
  Result<> approve_locked();
  /// Decides what its packets are marked as, and says whether `admin_only_` has changed.
  bool update_marks(const FrameFormat& upright);
  void advance(EncodedFeed::Occasion occasion, Clock::time_point now);
  void encode(EncodedFeed::Occasion occasion, Clock::time_point now);
  void await_relay(Clock::time_point now);
  void publish_finished(Clock::time_point now);
  void publish(Message message, Clock::time_point now);
  void expire();

  const std::shared_ptr<StreamContext> context_;
  const RecipePatch keys_;
  const int rung_;
  const bool patchable_;
  Channel channel_;
  std::atomic<int> watchers_ = 0;

  mutable std::mutex mutex_;
  Recipe stream_recipe_;
  Recipe recipe_;
  PlanCache plans_;
  MotionState motion_;
  bool approved_ = false;
  bool admin_only_ = false;
  bool squeezed_ = false;
  // It has one of these two until it has closed.
  std::unique_ptr<EncodedFeed> encoded_;
  std::shared_ptr<RelayedFeed> relayed_;
  std::unique_ptr<CardFeed> cards_;
  CardTimer card_timer_{context_->signal};
  bool shows_card_ = false;  ///< A card has gone out since the last frame came.
  bool wanted_ = false;      ///< A reader could take a packet, when that was last looked at.
  bool closing_ = false;
  Clock::time_point readers_changed_;
  std::optional<Error> error_;
  RateMeter frames_;
  RateMeter bytes_;
};

}  // namespace mjpegd
