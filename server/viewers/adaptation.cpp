#include "server/viewers/adaptation.h"

#include <algorithm>
#include <utility>

namespace mjpegd {
namespace {

/// A rung must leave some of the link free, so that queues drain and busier pictures fit.
constexpr double kMostLoad = 0.85;
/// A link that carries less than this share of the frames is too slow, and not just uneven.
constexpr double kLeastCarried = 0.85;
/// A link that carries more, but is behind this many times running, is also too slow.
constexpr int kMostStrikes = 5;
constexpr Adaptation::Seconds kShortestPause{0.3};
constexpr std::size_t kMostRemembered = 256;

}  // namespace

void Adaptation::observe(const Sample& sample) {
  const Seconds now = sample.time;
  const double arrived = written_ - static_cast<double>(sample.queued_bytes);
  const bool late = delay(now, arrived) > round_trip_ + kMostDelay;
  const bool behind = late || sample.missed > 0;
  const auto wanted = static_cast<double>(sample.frame_bytes * (1 + sample.missed));

  // A pause in the frames says nothing about the link, so it does not count as calm.
  const Seconds gap = now - std::exchange(last_time_, now);
  if (calm_ && gap > std::max(kShortestPause, 3 * sample.period))
    calm_->start += gap - sample.period;

  int next = rung_;
  if (measuring_) {
    measuring_->wanted += wanted;
    if (now - measuring_->start >= kMeasuring)
      next = after_measuring(*std::exchange(measuring_, std::nullopt), now, arrived);
  } else if (behind) {
    measuring_ = {now, arrived};
  }
  if (behind || !calm_) {
    calm_ = {now, arrived};
  } else {
    calm_->wanted += wanted;
    if (next == rung_ && !measuring_) next = after_calm(*calm_, now);
  }

  if (std::exchange(rung_, next) != next) {
    calm_.reset();
    strikes_ = 0;
    return;
  }
  written_ += static_cast<double>(sample.frame_bytes);
  if (on_their_way_.size() < kMostRemembered) on_their_way_.push_back({now, written_});
}

/// How long ago the oldest frame that has not arrived was written.
Adaptation::Seconds Adaptation::delay(Seconds now, double arrived) {
  while (!on_their_way_.empty() && on_their_way_.front().total <= arrived)
    on_their_way_.pop_front();
  return on_their_way_.empty() ? Seconds() : now - on_their_way_.front().time;
}

int Adaptation::after_measuring(const Period& period, Seconds now, double arrived) {
  const double seconds = (now - period.start).count();
  const double carried = (arrived - period.arrived) / seconds;
  const double wanted = period.wanted / seconds;
  // A link that carries much more than is wanted is working off a queue.
  if (carried * kMostLoad < wanted) ++strikes_;
  const bool too_slow = carried < kLeastCarried * wanted || strikes_ >= kMostStrikes;
  if (!too_slow || rung_ == Ladder::kRungs - 1) return rung_;

  int next = rung_ + 1;
  if (std::exchange(trying_, false)) {
    // The rung below was fine a moment ago.
    next_try_ = std::min(2 * next_try_, kRarestTry);
  } else {
    while (next < Ladder::kRungs - 1 && rate_on(next, wanted) > kMostLoad * carried) ++next;
  }
  capacity_ = carried;
  too_high_ = rung_;
  return next;
}

int Adaptation::after_calm(const Period& period, Seconds now) {
  const Seconds calm = now - period.start;
  if (calm > Seconds(1)) strikes_ = 0;
  if (rung_ == 0 && calm > kFirstTry) {
    trying_ = false;
    next_try_ = kFirstTry;
  }
  if (rung_ == 0 || calm < kCalm) return rung_;
  if (rung_ - 1 > too_high_ && !trying_ &&
      rate_on(rung_ - 1, period.wanted / calm.count()) <= kMostLoad * capacity_)
    return rung_ - 1;
  trying_ |= calm >= next_try_;
  return trying_ ? rung_ - 1 : rung_;
}

double Adaptation::rate_on(int rung, double rate_here) const {
  return rate_here * ladder_.share(rung) / ladder_.share(rung_);
}

}  // namespace mjpegd
