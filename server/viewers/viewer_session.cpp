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
  const bool is_new = taken.has_value();
  if (std::exchange(holds_back_, false) && !is_new) taken = viewer_.last_again();
  std::optional<PatchStore::Step> step = step_to(std::move(taken), now);
  const bool missed_some = missed_ > 0;
  if (adaptation_ && !viewer_.ended() &&
      !TRY(adapt(step ? &step->message : nullptr, is_new, link, now)))
    step.reset();

  if (step) {
    Packet& packet = step->message;
    // Even an idle frame is news to a viewer that did not get the one before.
    if (std::exchange(first_of_rendition_, false) || missed_some) packet.stamp.idle = false;
    missed_ = 0;
    // An idle frame shows nothing new, so it need not be pushed onto the screen.
    const bool idle = packet.stamp.idle || (adaptation_ && adaptation_->only_refreshes());
    const bool repeats = pacing_.repeats_before_pause && !idle;
    repeat_at_ = repeats ? now + pause_after(packet) : Clock::time_point::max();
  } else if (now >= repeat_at_) {
    repeat_at_ = Clock::time_point::max();
    holds_back_ = false;
    step = step_to(viewer_.last_again(), now);
  }
  if (!step) return std::optional<Packet>();
  if (adaptation_) adaptation_->sent(now.time_since_epoch(), step->message.bytes.size());
  base_ = std::move(step->base);
  return std::optional(std::move(step->message));
}

std::optional<PatchStore::Step> ViewerSession::step_to(std::optional<Packet> packet,
                                                       Clock::time_point now) {
  if (!packet) return {};
  if (patches_ == nullptr) return PatchStore::Step{std::move(*packet), nullptr};
  return patches_->step(base_, std::move(*packet), now);
}

ViewerSession::Clock::time_point ViewerSession::wake_at(Clock::time_point now) const {
  Clock::time_point wake = repeat_at_;
  if (pacing_.heartbeat) wake = std::min(wake, now + *pacing_.heartbeat);
  if (const auto due = adaptation_ ? adaptation_->wake_at(now.time_since_epoch()) : std::nullopt)
    wake = std::min(wake, Clock::time_point(std::chrono::ceil<std::chrono::milliseconds>(*due)));
  return wake;
}

bool ViewerSession::would_relay_twice() const {
  return viewer_.request().reader.kind == Reader::Kind::node && !viewer_.has_local_frames();
}

Result<bool> ViewerSession::adapt(const Packet* packet, bool is_new, const Link& link,
                                  Clock::time_point now) {
  const int before = adaptation_->rung();
  const Seconds time = now.time_since_epoch();
  if (packet == nullptr) adaptation_->advance(time, link.queued_bytes);
  const bool admitted =
      packet != nullptr && adaptation_->admits(offer_of(*packet), time, link.queued_bytes);

  if (const int rung = adaptation_->rung(); rung != before) {
    log::debug("viewer {}: from rung {} to {}", peer_, before, rung);
    if (is_new) viewer_.put_back();
    TRY(viewer_.move_to_rung(rung, now));
    first_of_rendition_ = true;
    return false;
  }
  viewer_.watch_movement(adaptation_->watches_movement(), now);
  holds_back_ = packet != nullptr && !admitted;
  return admitted;
}

Adaptation::Offer ViewerSession::offer_of(const Packet& packet) {
  const FrameStamp& stamp = packet.stamp;
  Adaptation::Offer offer = {
      .period = std::max(period_of(stamp, packet.format), period_of(packet.format.rate)),
      .bytes = packet.bytes.size(),
      .missed = std::exchange(missed_, 0)};
  if (stamp.no_signal) return offer;
  if (stamp.last_movement) offer.screen = stamp.screen;
  // A frame that the stream has not looked at may have moved. The stamp's times may be those of
  // another node, so only their difference counts.
  const auto movement = stamp.last_movement.value_or(stamp.arrival);
  if (std::exchange(last_movement_, movement) != movement) {
    offer.moved = Seconds(packet.ready.time_since_epoch()) -
                  std::max<Seconds>(stamp.arrival - movement, Seconds());
  }
  return offer;
}

}  // namespace mjpegd
