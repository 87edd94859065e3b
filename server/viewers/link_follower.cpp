#include "server/viewers/link_follower.h"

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
constexpr LinkFollower::Seconds kShortestPause{0.3};
constexpr int kFirstSamples = 3;
constexpr std::size_t kMostRemembered = 256;

}  // namespace

void LinkFollower::observe(const Sample& sample) {
  if (rung_ > 0 && sample.screen != (rung_ == Ladder::kLegible))
    return move_to(sample.screen ? Ladder::kLegible : 1);

  const Seconds now = sample.time;
  const double arrived = written_ - static_cast<double>(sample.queued_bytes);
  behind_ = delay(now, arrived) > round_trip_ + kMostDelay || sample.missed > 0;
  const auto wanted = static_cast<double>(sample.frame_bytes * (1 + sample.missed));

  // A pause in the frames says nothing about the link, so it does not count as calm.
  const Period last = std::exchange(last_, {now, arrived});
  const Seconds gap = now - last.start;
  if (calm_ && gap > std::max(kShortestPause, 3 * sample.period))
    calm_->start += gap - sample.period;

  // One long write may be an outage. But a link that has never kept up is taken to be that slow,
  // since another such frame would keep its viewer waiting for as long again.
  const bool is_new = samples_ > 0 && samples_ < kFirstSamples;
  samples_ = std::min(samples_ + 1, kFirstSamples);
  if (is_new && !measuring_ && sample.missed > 0 && gap > kMeasuring + 4 * round_trip_)
    measuring_ = last;

  const int before = rung_;
  if (measuring_) {
    measuring_->wanted += wanted;
    if (now - measuring_->start >= kMeasuring)
      after_measuring(*std::exchange(measuring_, std::nullopt), sample, arrived);
  } else if (behind_) {
    measuring_ = {now, arrived};
  }
  if (rung_ != before) return;
  if (behind_ || !calm_) {
    calm_ = {now, arrived};
  } else {
    calm_->wanted += wanted;
    if (!measuring_) after_calm(*calm_, now);
  }
}

void LinkFollower::sent(Seconds now, std::size_t bytes) {
  written_ += static_cast<double>(bytes);
  if (on_their_way_.size() < kMostRemembered) on_their_way_.push_back({now, written_});
}

void LinkFollower::fit(double capacity, double wanted) {
  int next = rung_;
  while (next < Ladder::kSmallest && rate_on(next, wanted) > kMostLoad * capacity) ++next;
  step_down(next, capacity);
}

void LinkFollower::return_to_top() {
  trying_ = false;
  move_to(0);
}

/// How long ago the oldest frame that has not arrived was written.
LinkFollower::Seconds LinkFollower::delay(Seconds now, double arrived) {
  while (!on_their_way_.empty() && on_their_way_.front().total <= arrived)
    on_their_way_.pop_front();
  return on_their_way_.empty() ? Seconds() : now - on_their_way_.front().time;
}

void LinkFollower::after_measuring(const Period& period, const Sample& sample, double arrived) {
  const double seconds = (sample.time - period.start).count();
  const double carried = (arrived - period.arrived) / seconds;
  const double wanted = period.wanted / seconds;
  // A link that carries much more than is wanted is working off a queue.
  if (carried * kMostLoad < wanted) ++strikes_;
  const bool too_slow = carried < kLeastCarried * wanted || strikes_ >= kMostStrikes;
  if (!too_slow || !sample.may_step_down || rung_ >= Ladder::kSmallest) return;

  const bool tried = std::exchange(trying_, false);
  if (tried) next_try_ = std::min(2 * next_try_, kRarestTry);
  if (sample.screen) return step_down(Ladder::kLegible, carried);
  // After a try, the rung below was fine a moment ago.
  if (tried || wanted <= kMostLoad * carried) return step_down(rung_ + 1, carried);
  fit(carried, wanted);
}

void LinkFollower::after_calm(const Period& period, Seconds now) {
  const Seconds calm = now - period.start;
  if (calm > Seconds(1)) strikes_ = 0;
  if (rung_ == 0 && calm > kFirstTry) {
    trying_ = false;
    next_try_ = kFirstTry;
  }
  if (rung_ == 0 || calm < kCalm) return;
  const int above = rung_ == Ladder::kLegible ? 0 : rung_ - 1;
  if (above > too_high_ && !trying_ &&
      rate_on(above, period.wanted / calm.count()) <= kMostLoad * capacity_)
    return move_to(above);
  trying_ |= calm >= next_try_;
  if (trying_) move_to(above);
}

void LinkFollower::step_down(int rung, double capacity) {
  capacity_ = capacity;
  too_high_ = rung_;
  move_to(rung);
}

void LinkFollower::move_to(int rung) {
  rung_ = rung;
  measuring_.reset();
  calm_.reset();
  strikes_ = 0;
}

double LinkFollower::rate_on(int rung, double rate_here) const {
  return rate_here * ladder_.share(rung) / ladder_.share(rung_);
}

}  // namespace mjpegd
