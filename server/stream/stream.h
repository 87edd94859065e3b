#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/stream/key_layers.h"
#include "server/stream/mask_sizes.h"
#include "server/stream/motion_state.h"
#include "server/stream/movement_marker.h"
#include "server/stream/producer_slot.h"
#include "server/stream/rendition_set.h"

namespace mjpegd {

struct StreamLimits {
  std::size_t queue = 2;           ///< Frames of a rendition that may wait for the encoder.
  std::size_t max_renditions = 8;  ///< Those with the same keys count as one.
};

/// A name with at most one producer, and the renditions of its frames. It outlives its producers,
/// so that viewers stay through a restart. It joins a ProducerSlot, the KeyLayers and a
/// RenditionSet under one lock. Thread-safe.
class Stream {
 public:
  using Clock = std::chrono::steady_clock;
  using Tenancy = ProducerSlot::Tenancy;
  using Choice = RenditionChoice;

  /// What the stream needs done to a producer's frames of one format. It holds for as long as its
  /// `version` is the stream's, so the producer takes no lock to ask again for each frame.
  struct Admission {
    std::uint64_t version = 0;
    Preparation needs;
  };

  Stream(const std::string& name, const Engine& engine, EventLog& events, MaskSizes& mask_sizes,
         StreamLimits limits, KeyLayers keys);

  // A producer's calls. Its Publisher makes them.

  Result<std::shared_ptr<Tenancy>> claim(Producer producer, Clock::time_point now);
  /// Fails if the producer has been dismissed, or if the mask does not fit such frames.
  Result<Admission> admit(const Tenancy& from, const FrameFormat& format);
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// Numbers a frame that was admitted under that version, and offers it to the renditions.
  void accept(const Tenancy& from, const std::shared_ptr<PreparedFrame>& prepared, Guesses guessed,
              std::uint64_t admitted_under);
  /// An error of `one_frame` counts as a dropped frame. Any other says why frames have stopped.
  void report(const Tenancy& from, const Error& error);
  void release(const Tenancy& from);
  /// Whether any reader is waiting for frames.
  [[nodiscard]] bool wanted() const;

  // A reader's calls.

  Result<std::unique_ptr<Subscription>> subscribe(const Choice& choice, Reader reader,
                                                  Clock::time_point now = Clock::now());
  void watch_movement(Subscription& subscription, bool watches, Clock::time_point now);
  /// Counts a frame or a patch that has been written to a viewer of video.
  void count_sent(std::size_t bytes, Clock::time_point now);

  // The calls of the admin and the configuration.

  /// Changes output keys, for this producer and later ones. A mask must go through the MaskKeeper,
  /// which remembers it.
  Result<> change(const RecipePatch& keys);
  /// Fails if change() would.
  [[nodiscard]] Result<> check_change(const RecipePatch& keys) const;
  void configure(const KeyLayers& configured);
  /// Its viewers stay.
  void dismiss_producer(const Error& reason);
  /// This is for when the frame that it keeps must not be shown under the rules that are to come.
  void forget_frame();
  /// Ends the subscriptions once the producer has left. With a reason, it dismisses the producer.
  void close(const std::optional<std::string>& reason = {});
  void tell_removal(const std::string& reason);
  /// It is called twice a second.
  void tick(Clock::time_point now);

  // The cluster's calls.

  /// Whether another node's frames count in place of any here: its last frame is the newer, and no
  /// producer is at work here.
  [[nodiscard]] bool superseded_by(std::optional<Clock::time_point> their_last_frame) const;
  /// Once it is superseded_by() another node, it lets go of its frame and takes relayed packets,
  /// until a frame is published here. The other arguments describe that node's frames.
  void follow_other_node(std::optional<Clock::time_point> their_last_frame,
                         std::optional<Size> size, std::uint64_t next_sequence);
  /// Dismisses its producer for one on another node, unless that is a source of its own.
  void dismiss_duplicate_producer();
  [[nodiscard]] std::vector<std::shared_ptr<Rendition>> viewed_renditions(
      Clock::time_point now) const;

  /// When its producer left, if it has neither producer nor readers. For a stream that never had a
  /// frame, that is the beginning of time.
  [[nodiscard]] std::optional<Clock::time_point> abandoned_since() const;
  [[nodiscard]] const std::string& name() const { return context_->name; }
  [[nodiscard]] Recipe recipe() const;
  [[nodiscard]] StreamStatus status() const;

 private:
  [[nodiscard]] Result<> load_tools(const RecipePatch& keys) const;

  // These need the lock.
  [[nodiscard]] Result<KeyLayers> after_change(const RecipePatch& keys) const;
  Result<Mask> fit_mask(const RecipePatch& producers_keys, const FrameFormat& picture);
  Result<> admit_locked(const Tenancy& from, const FrameFormat& picture);
  void use_keys(KeyLayers keys);
  void fail(const Error& error, Clock::time_point now);
  void forget_frame_locked(Clock::time_point now);
  void look_for_movement(const Tenancy& from, const PreparedFrame& frame,
                         std::uint64_t admitted_under, Clock::time_point now);
  void tell_movement(Clock::time_point now);
  void settle(Clock::time_point now);
  [[nodiscard]] bool superseded_locked(std::optional<Clock::time_point> their_last_frame,
                                       Clock::time_point now) const;

  const std::shared_ptr<StreamContext> context_;
  EventLog& events_;
  MaskSizes& mask_sizes_;
  /// It rises whenever the keys, or the needs of the readers, change.
  std::atomic<std::uint64_t> version_ = 1;

  mutable std::mutex mutex_;
  KeyLayers keys_;
  ProducerSlot slot_;
  RenditionSet renditions_;
  Preparation readers_need_;
  bool closing_ = false;
  StreamStatus status_;  ///< It has the facts that frames bring. status() adds the rest.
  MotionState motion_;
  bool told_moving_ = false;           ///< What the last event of movement said.
  std::uint64_t keys_changed_in_ = 0;  ///< The version that came with the present keys.
  std::uint64_t last_admitted_under_ = 0;
  MovementMarker movement_;
  RateMeter frames_;
  log::LossLog losses_;
};

}  // namespace mjpegd
