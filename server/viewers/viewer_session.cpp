#include "server/viewers/viewer_session.h"

#include <algorithm>
#include <utility>

#include "server/log/log.h"

namespace mjpegd {
namespace {

using Seconds = Adaptation::Seconds;

/// A stream has paused if no frame follows this packet for that long.
ViewerSession::Clock::duration pause_after(const Packet& packet) {
  return std::chrono::duration_cast<ViewerSession::Clock::duration>(
      std::clamp(1.5 * period_of(packet.format.rate), Seconds(0.4), Seconds(3)));
}

}  // namespace

ViewerSession::ViewerSession(Viewer viewer, Pacing pacing, std::string peer, Seconds round_trip,
                             PatchStore* patches)
    : viewer_(std::move(viewer)), pacing_(pacing), peer_(std::move(peer)), patches_(patches) {
  const Viewer::Request& request = viewer_.request();
  if (request.adapts) adaptation_.emplace(Ladder(request.choice.keys), round_trip);
}

Result<std::optional<Packet>> ViewerSession::next(const Link& link, Clock::time_point now) {
  if (std::exchange(waits_, link.waits) != link.waits) missed_ += viewer_.skip_to_newest();
  std::optional<Packet> taken = TRY(viewer_.take(now));
  if (would_relay_twice()) return std::optional<Packet>();
  if (!taken) {
    if (now < repeat_at_) return taken;
    repeat_at_ = Clock::time_point::max();
    taken = viewer_.last_again();
    return taken ? std::optional(send(step_to(std::move(*taken), now))) : std::nullopt;
  }

  PatchStore::Step step = step_to(std::move(*taken), now);
  Packet& packet = step.message;
  // Even an idle frame is news to a viewer that did not get the one before.
  if (first_of_rendition_ || missed_ > 0) packet.stamp.idle = false;
  const bool moved = TRY(adaptation_ ? adapt(packet, link, now) : false);
  missed_ = 0;
  first_of_rendition_ = moved;
  if (moved) return std::optional<Packet>();

  // An idle frame shows nothing new, so it need not be pushed onto the screen.
  const bool repeats = pacing_.repeats_before_pause && !packet.stamp.idle;
  repeat_at_ = repeats ? now + pause_after(packet) : Clock::time_point::max();
  return std::optional(send(std::move(step)));
}

PatchStore::Step ViewerSession::step_to(Packet packet, Clock::time_point now) {
  if (patches_ == nullptr) return {std::move(packet), nullptr};
  return patches_->step(base_, std::move(packet), now);
}

Packet ViewerSession::send(PatchStore::Step step) {
  base_ = std::move(step.base);
  return std::move(step.message);
}

ViewerSession::Clock::time_point ViewerSession::wake_at(Clock::time_point now) const {
  return pacing_.heartbeat ? std::min(repeat_at_, now + *pacing_.heartbeat) : repeat_at_;
}

bool ViewerSession::would_relay_twice() const {
  return viewer_.request().reader.kind == Reader::Kind::node && !viewer_.has_local_frames();
}

Result<bool> ViewerSession::adapt(const Packet& packet, const Link& link, Clock::time_point now) {
  const int before = adaptation_->rung();
  adaptation_->observe(
      {now.time_since_epoch(),
       std::max(period_of(packet.stamp, packet.format), period_of(packet.format.rate)),
       packet.bytes.size(), missed_, link.queued_bytes});
  const int rung = adaptation_->rung();
  if (rung == before) return false;
  log::debug("viewer {}: from rung {} to {}", peer_, before, rung);
  TRY(viewer_.move_to_rung(rung, now));
  return true;
}

}  // namespace mjpegd
