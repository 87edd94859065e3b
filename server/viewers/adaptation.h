#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "server/viewers/link_follower.h"

namespace mjpegd {

/// Decides which rung a viewer with `adapt` is on, and which frames it is sent. It never reads the
/// clock.
///
/// The viewer begins with one small picture, since nothing is known of its link. While the picture
/// moves, a LinkFollower chooses the rung. Once the picture rests, the viewer is on the top rung.
class Adaptation {
 public:
  using Seconds = LinkFollower::Seconds;

  /// A first picture of more bytes than this would take half a second at 400 kbit/s.
  static constexpr std::size_t kLargeFirstPicture = 25'000;
  /// A picture rests after so long without movement. People pause more often than scrolling does.
  static constexpr Seconds kScreenRest{0.4};
  static constexpr Seconds kCameraRest{0.8};

  /// A frame that could be sent now.
  struct Offer {
    Seconds period{};  ///< From frame to frame, while the scene is not idle.
    std::size_t bytes = 0;
    std::uint64_t missed = 0;  ///< Frames left out since the last, while the link was full.
    /// When the picture last moved, if it has done so since the last offer.
    std::optional<Seconds> moved;
    std::optional<bool> screen;  ///< Not set if the stream has not looked.
  };

  Adaptation(Ladder ladder, Seconds round_trip)
      : link_(ladder, round_trip), round_trip_(round_trip) {}

  /// Whether to send the frame. If not, and the rung is the same, offer it again at wake_at().
  /// `queued_bytes` have been written, and are not yet known to have arrived.
  bool admits(const Offer& offer, Seconds now, std::size_t queued_bytes);
  /// Lets time pass while there is no frame to offer.
  void advance(Seconds now, std::size_t queued_bytes);
  /// It must be told of all that is written.
  void sent(Seconds now, std::size_t bytes);

  [[nodiscard]] int rung() const;
  /// Whether the offers must say if the picture moves, which costs the stream some work.
  [[nodiscard]] bool watches_movement() const { return watches_movement_; }
  /// Whether the last frame that it admitted shows nothing that the one before did not.
  [[nodiscard]] bool only_refreshes() const { return only_refreshes_; }
  /// When something may change though no frame comes.
  [[nodiscard]] std::optional<Seconds> wake_at(Seconds now) const;

 private:
  enum class Phase : std::uint8_t {
    new_viewer,
    preview,    ///< It waits for a picture of the smallest rung.
    probing,    ///< That is on its way.
    following,  ///< It is on the rung of `link_`.
    resting,    ///< It is on the top rung, though the link can't carry all of a camera's frames.
  };

  bool decide(const Offer& offer, Seconds now, std::size_t queued_bytes, bool keeps_moving);
  bool follow(const Offer& offer, Seconds now, std::size_t queued_bytes);
  bool rest(const Offer& offer, Seconds now, bool keeps_moving);
  void probe(Seconds now, std::size_t queued_bytes);
  void enter(Phase phase, Seconds now);
  [[nodiscard]] Seconds rests_at() const;
  [[nodiscard]] Seconds time_to_send(std::size_t bytes) const;

  LinkFollower link_;
  Seconds round_trip_;
  Phase phase_ = Phase::new_viewer;
  Seconds entered_{};
  bool watches_movement_ = false;
  Seconds last_trouble_{};

  // What the offers have said.
  Seconds period_{};
  std::optional<bool> screen_;
  Seconds moved_{};
  bool moved_twice_ = false;  ///< Both of the last two had movement.
  bool moved_once_ = false;   ///< The last had.

  std::size_t top_bytes_ = 0;  ///< Of the first frame, and later of the first at rest.
  std::size_t preview_bytes_ = 0;
  bool slow_start_ = false;  ///< The preview was seen to be late.

  Seconds camera_rest_ = kCameraRest;
  Seconds due_{};          ///< At rest, no frame goes before this.
  bool has_news_ = false;  ///< The viewer lacks a change, or has no frame of its new rung yet.
  bool holds_ = false;     ///< The last offer was not admitted.
  bool only_refreshes_ = false;
};

}  // namespace mjpegd
