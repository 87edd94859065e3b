#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/stream/mask_sizes.h"
#include "server/stream/motion_state.h"
#include "server/stream/presence.h"
#include "server/stream/publisher.h"
#include "server/stream/subscription.h"

namespace mjpegd {

struct StreamLimits {
  std::size_t queue = 2;           ///< Frames of a rendition that may wait for the encoder.
  std::size_t max_renditions = 8;  ///< A rendition and the rungs below it count as one.
};

/// A name with at most one producer, and the renditions of its frames. It outlives its producers,
/// so that viewers stay through a restart. Thread-safe.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  using Clock = std::chrono::steady_clock;

  /// A producer makes way for another once it has been silent for so long, and for three of its
  /// frame periods.
  static constexpr std::chrono::seconds kReplaceableAfter{3};
  static constexpr std::chrono::seconds kKeepIdleRendition{10};
  /// A source that has said nothing for so long gets an error. Its own limits are shorter.
  static constexpr std::chrono::seconds kSilentSource{12};

  /// A producer's keys, and then an admin's changes, are laid over `configured`. Its mask always
  /// holds.
  Stream(std::string name, const Engine& engine, EventLog& events, MaskSizes& mask_sizes,
         StreamLimits limits, const Recipe& configured);

  /// Fails if the stream has a producer that is not silent.
  Result<std::unique_ptr<Publisher>> claim(Producer producer, Clock::time_point now);

  /// Why a second producer is refused.
  static Error taken(const std::string& name);

  /// Which rendition a reader wants.
  struct Choice {
    Fields keys;             ///< The output keys by which it differs from the stream's own.
    int rung = 0;            ///< Of their Ladder.
    bool approved = false;   ///< By another node.
    bool for_admin = false;  ///< It may show more than the stream's own keys do.
  };

  Result<std::unique_ptr<Subscription>> subscribe(const Choice& choice, Reader reader,
                                                  Clock::time_point now = Clock::now());

  /// Changes output keys, for this producer and later ones. Only the hub may give a mask, since it
  /// remembers those.
  Result<> change(const Fields& keys);
  /// Fails if change() would.
  [[nodiscard]] Result<> check_change(const Fields& keys) const;
  /// The keys that differ from the last configuration also undo an admin's changes to them.
  void configure(const Recipe& configured);

  /// Dismisses its producer, whatever that is. Its viewers stay.
  void dismiss_producer(const Error& reason);

  /// For when the frame that it keeps must not be shown under the rules that are to come.
  void forget_frame();

  /// Whether another node's frames count in place of any here: its last frame is the newer, and no
  /// producer is at work here.
  [[nodiscard]] bool superseded_by(std::optional<Clock::time_point> their_last_frame) const;
  /// Once it is superseded_by() another node, it lets go of its frame and takes relayed packets,
  /// until a frame is published here. The other arguments describe that node's frames.
  void follow_other_node(std::optional<Clock::time_point> their_last_frame,
                         std::optional<Size> size, std::uint64_t next_sequence);

  /// Dismisses its producer for one on another node, unless that is a source of its own.
  void dismiss_duplicate_producer();
  /// Those with a viewer that is reading, or has paused only briefly.
  [[nodiscard]] std::vector<std::shared_ptr<Rendition>> viewed_renditions(
      Clock::time_point now) const;

  /// Ticks the renditions, and forgets those that are idle. It is called twice a second.
  void tick(Clock::time_point now);

  /// Ends the subscriptions, once the producer has left.
  void close();

  /// Dismisses the producer, and ends the subscriptions after the frames in flight.
  void end(const std::string& reason);

  /// Makes the event. Until a frame comes, its status gives `reason` too.
  void tell_removal(const std::string& reason);

  /// When its producer left, if it has neither producer nor readers. For a stream that never had a
  /// frame, that is the beginning of time.
  [[nodiscard]] std::optional<Clock::time_point> abandoned_since() const;

  [[nodiscard]] const std::string& name() const { return context_.name; }
  [[nodiscard]] Recipe recipe() const;
  [[nodiscard]] StreamStatus status() const;

 private:
  friend Publisher;

  /// What a change of keys comes to.
  struct Changed {
    Fields change;  ///< It is all that PATCH has laid over the producer's keys, but the mask.
    Mask mask;
  };

  // These need the lock.
  [[nodiscard]] Result<Changed> after_change(const Fields& keys) const;
  /// Fails if the mask does not fit such pictures. A mask that has no size yet takes theirs.
  Result<> fit_mask(const FrameFormat& picture);
  /// Makes `configured_` hold, also for the frame that is kept.
  void apply_configured();
  void accept(const std::shared_ptr<PreparedFrame>& prepared, Guesses guessed,
              Clock::time_point now);
  [[nodiscard]] PreparedFrame::Sharing sharing(const FrameFormat& format,
                                               Clock::time_point now) const;
  void report(const Error& error, Clock::time_point now);
  void report_silence(Clock::time_point now);
  void count_dropped(const Error& error, Clock::time_point now);
  void producer_stopped();
  void forget_frame_locked(Clock::time_point now);
  void update_demand(Clock::time_point now);
  void release_publisher(Clock::time_point now);
  /// The event gives `reason`, if the error that the producer gets is meant for it alone.
  void dismiss(const Error& error, const std::optional<std::string>& reason = {});
  void dismiss_if_silent(Clock::time_point now);
  [[nodiscard]] Recipe recipe_for(const Fields& producers_keys, const Fields& change) const;
  void apply_recipe(bool frame_follows, Clock::time_point now);
  Result<std::shared_ptr<Rendition>> find_or_add_rendition(const Choice& normal,
                                                           const Reader& reader);
  [[nodiscard]] bool has_room_for(const std::string& change) const;
  [[nodiscard]] bool has_room_for_link(const std::string& change) const;
  bool forget_idle_rendition(Clock::time_point idle_before);
  void close_if_due(Clock::time_point now);
  [[nodiscard]] bool superseded_locked(std::optional<Clock::time_point> their_last_frame,
                                       Clock::time_point now) const;
  [[nodiscard]] bool held(Clock::time_point now) const;
  [[nodiscard]] bool live(Clock::time_point now) const;
  [[nodiscard]] bool wanted(Clock::time_point now) const;
  [[nodiscard]] bool watched() const;
  [[nodiscard]] bool has_resting_reader() const;

  const StreamContext context_;
  MaskSizes& mask_sizes_;
  const std::size_t max_renditions_;
  mutable std::mutex mutex_;
  Recipe configured_;
  Fields producers_keys_;
  Fields change_;  ///< What PATCH has laid over the producer's keys.
  /// By change and rung. The first is its own.
  std::map<std::pair<std::string, int>, std::shared_ptr<Rendition>> renditions_;
  Publisher* publisher_ = nullptr;
  std::shared_ptr<PreparedFrame> newest_;
  SignalState signal_;
  Presence presence_;
  MotionState motion_;
  Clock::time_point last_activity_;  ///< A producer's coming, its last frame, or its leaving.
  SignalState::Seconds
      frame_period_{};  ///< As the producer states it, or as it last was if longer.
  bool closing_ = false;
  StreamStatus status_;
  RateMeter frames_;
  log::LossLog losses_;
  std::optional<Size> card_size_;  ///< Set once a source has failed before its first frame.
};

}  // namespace mjpegd
