#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/viewers/adaptation.h"
#include "server/viewers/patch_store.h"
#include "server/viewers/viewer.h"

namespace mjpegd {

/// Decides which packet a viewer of video gets next, and when. It knows no transport, no socket and
/// no clock: the caller says what time it is and how the link is doing, and sends what it is given.
/// For one thread at a time.
class ViewerSession {
 public:
  using Clock = Viewer::Clock;

  /// What the receiver needs while no packets come.
  struct Pacing {
    /// Chromium shows a part only when the next begins, so it needs the last frame twice.
    bool repeats_before_pause = false;
    std::optional<Clock::duration> heartbeat;  ///< The longest that it may hear nothing.
  };

  struct Link {
    std::uint64_t waits = 0;       ///< How many writes have had to wait for the receiver so far.
    std::size_t queued_bytes = 0;  ///< Written and not yet arrived. It matters only if adapts().
  };

  /// `peer` names the viewer in the log. With `patches`, the bytes of a packet that it gives may be
  /// a patch to the one before, so the caller must send every one.
  ViewerSession(Viewer viewer, Pacing pacing, std::string peer, Adaptation::Seconds round_trip,
                PatchStore* patches = nullptr);

  /// The packet to send now, if there is one. Call it when the link has room, and again when the
  /// viewer's reader is woken or wake_at() has come. An error is final.
  Result<std::optional<Packet>> next(const Link& link, Clock::time_point now);

  [[nodiscard]] Clock::time_point wake_at(Clock::time_point now) const;
  /// Whether next() has given all that it ever will.
  [[nodiscard]] bool ended() const { return would_relay_twice() || viewer_.ended(); }
  [[nodiscard]] bool adapts() const { return adaptation_.has_value(); }

 private:
  /// Another node gets only frames that are here, or two nodes could relay from each other.
  [[nodiscard]] bool would_relay_twice() const;
  /// The packet whole, or as a patch to the last one that was sent.
  std::optional<PatchStore::Step> step_to(std::optional<Packet> packet, Clock::time_point now);
  /// Moves the viewer to the rung that it should be on, and gives whether to send the packet. That
  /// is null if there is none, and is not `is_new` if it was held back before.
  Result<bool> adapt(const Packet* packet, bool is_new, const Link& link, Clock::time_point now);
  Adaptation::Offer offer_of(const Packet& packet);

  Viewer viewer_;
  const Pacing pacing_;
  const std::string peer_;
  PatchStore* const patches_;
  std::shared_ptr<PatchStore::Base> base_;
  std::optional<Adaptation> adaptation_;
  std::uint64_t waits_ = 0;   ///< As the link last stated them.
  std::uint64_t missed_ = 0;  ///< Frames skipped since the last one that was taken.
  bool holds_back_ = false;   ///< The last frame that was taken has not been sent.
  std::optional<std::chrono::system_clock::time_point> last_movement_;
  bool first_of_rendition_ = true;
  Clock::time_point repeat_at_ = Clock::time_point::max();
};

}  // namespace mjpegd
