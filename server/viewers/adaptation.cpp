#include "server/viewers/adaptation.h"

#include <algorithm>
#include <utility>

namespace mjpegd {
namespace {

using namespace std::chrono_literals;

/// The longest that it waits for the preview to be made, and then for it to arrive.
constexpr auto kPreviewPatience = 1s;
constexpr auto kProbeInterval = 5ms;
/// The stream is asked about movement until the link has kept up on the top rung for this long.
constexpr auto kWatchAfterTrouble = 5s;

/// A camera at rest takes this share of the link, so that new movement mostly finds the link free.
constexpr double kRestingLoad = 1.0 / 3;
/// Some clients give up after 5 s without a frame.
constexpr Adaptation::Seconds kRarestRefresh = 4s;
/// A picture that takes longer than this can't be there 2 s after the movement in any case.
constexpr auto kSlowPicture = 2s - Adaptation::kCameraRest;
constexpr Adaptation::Seconds kLongestCameraRest = 8s;

}  // namespace

bool Adaptation::admits(const Offer& offer, Seconds now, std::size_t queued_bytes) {
  const bool keeps_moving = offer.moved && *offer.moved < rests_at();
  const int offered_on = rung();
  period_ = offer.period;
  if (offer.screen) screen_ = offer.screen;
  moved_ = offer.moved.value_or(moved_);
  moved_twice_ = std::exchange(moved_once_, offer.moved.has_value()) && offer.moved;
  only_refreshes_ = false;

  const bool wanted = decide(offer, now, queued_bytes, keeps_moving);
  advance(now, queued_bytes);
  holds_ = !wanted;
  return wanted && rung() == offered_on;
}

void Adaptation::advance(Seconds now, std::size_t queued_bytes) {
  if (phase_ == Phase::preview && now >= entered_ + kPreviewPatience) enter(Phase::following, now);
  if (phase_ == Phase::probing) probe(now, queued_bytes);
  if (phase_ == Phase::following && link_.rung() > 0 && now >= rests_at()) {
    enter(Phase::resting, now);
    due_ = now;
    has_news_ = true;
  }
  // What a screen does next may well fit the link, as typing does when it goes as patches.
  if (phase_ == Phase::resting && screen_.value_or(false)) {
    link_.return_to_top();
    enter(Phase::following, now);
  }

  if (phase_ == Phase::new_viewer) return;
  const bool trouble = phase_ != Phase::following || link_.rung() > 0 || link_.behind();
  if (trouble) last_trouble_ = now;
  watches_movement_ = trouble || (watches_movement_ && now < last_trouble_ + kWatchAfterTrouble);
}

void Adaptation::sent(Seconds now, std::size_t bytes) {
  link_.sent(now, bytes);
  if (phase_ == Phase::preview) {
    preview_bytes_ = bytes;
    enter(Phase::probing, now);
  } else if (phase_ == Phase::resting) {
    if (std::exchange(has_news_, false)) top_bytes_ = bytes;
    due_ = now + std::min(time_to_send(bytes) / kRestingLoad, kRarestRefresh);
  }
}

int Adaptation::rung() const {
  if (phase_ == Phase::preview || phase_ == Phase::probing) return Ladder::kSmallest;
  return phase_ == Phase::following ? link_.rung() : 0;
}

std::optional<Adaptation::Seconds> Adaptation::wake_at(Seconds now) const {
  if (phase_ == Phase::preview) return entered_ + kPreviewPatience;
  if (phase_ == Phase::probing) return now + kProbeInterval;
  if (phase_ == Phase::following && link_.rung() > 0) return rests_at();
  if (phase_ == Phase::resting && holds_ && due_ > now) return due_;
  return {};
}

bool Adaptation::decide(const Offer& offer, Seconds now, std::size_t queued_bytes,
                        bool keeps_moving) {
  if (phase_ == Phase::new_viewer) {
    top_bytes_ = offer.bytes;
    enter(offer.bytes > kLargeFirstPicture ? Phase::preview : Phase::following, now);
  }
  if (phase_ == Phase::following) return follow(offer, now, queued_bytes);
  if (phase_ == Phase::resting) return rest(offer, now, keeps_moving);
  return phase_ == Phase::preview;
}

bool Adaptation::follow(const Offer& offer, Seconds now, std::size_t queued_bytes) {
  const bool screen = screen_.value_or(false);
  // Once a screen has stopped, another reduced frame would only hold up the full one.
  if (screen && link_.rung() == Ladder::kLegible && !offer.moved && !has_news_) return false;
  const int before = link_.rung();
  // A window that opens is over by the time the viewer could step down for it.
  link_.observe({now, offer.period, offer.bytes, offer.missed, queued_bytes, screen,
                 /*may_step_down=*/!screen || moved_twice_});
  has_news_ = link_.rung() != before;
  return true;
}

bool Adaptation::rest(const Offer& offer, Seconds now, bool keeps_moving) {
  if (keeps_moving) {
    // On a very slow link, a short rest costs the start of the next movement. So the wait grows.
    const Seconds picture = time_to_send(top_bytes_);
    const bool in_the_way = picture > kSlowPicture && now - entered_ < 2 * picture;
    camera_rest_ = in_the_way ? std::min(2 * camera_rest_, kLongestCameraRest) : kCameraRest;
    enter(Phase::following, now);
    return false;
  }
  if (offer.moved) {
    // The next frames show whether this is one change, as of a camera's clock, or a movement.
    due_ = now + std::min<Seconds>(2.5 * period_, kCameraRest / 2);
    has_news_ = true;
  }
  only_refreshes_ = !has_news_;
  return now >= due_;
}

/// Any link takes a few round trips over a connection's first bytes. One that takes longer shows
/// its capacity. A screen goes to the top all the same, since it is more often still than not.
void Adaptation::probe(Seconds now, std::size_t queued_bytes) {
  const Seconds taken = now - entered_;
  if (queued_bytes > 0) {
    slow_start_ = taken > 3 * round_trip_ + 100ms;
    if (taken < kPreviewPatience) return;
  }
  if (slow_start_ && !screen_.value_or(true)) {
    const auto arrived =
        static_cast<double>(preview_bytes_ - std::min(preview_bytes_, queued_bytes));
    link_.fit(arrived / (taken - round_trip_).count(),
              static_cast<double>(top_bytes_) / period_.count());
  }
  enter(Phase::following, now);
}

void Adaptation::enter(Phase phase, Seconds now) {
  phase_ = phase;
  entered_ = now;
}

/// The time between the frames of a slow stream is no rest.
Adaptation::Seconds Adaptation::rests_at() const {
  return moved_ + std::max(screen_.value_or(false) ? kScreenRest : camera_rest_, 1.5 * period_);
}

Adaptation::Seconds Adaptation::time_to_send(std::size_t bytes) const {
  return Seconds(static_cast<double>(bytes) / std::max(link_.capacity(), 1.0));
}

}  // namespace mjpegd
