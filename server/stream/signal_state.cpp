#include "server/stream/signal_state.h"

#include <algorithm>

namespace mjpegd {

void SignalState::frame_arrived(Clock::time_point now, Seconds period) {
  last_frame_ = silent_since_ = now;
  period_ = period;
  producing_ = true;
  card_shown_ = false;
}

void SignalState::producer_woken(Clock::time_point now) {
  resting_ = false;
  if (producing_) silent_since_ = now;
}

SignalState::State SignalState::at(Clock::time_point now) const {
  const Seconds patience =
      producing_ ? std::max<Seconds>(kLostAfterSilence, 3 * period_) : kLostAfterStopping;
  if (last_frame_ && !resting_ && now - silent_since_ >= patience) return State::lost;
  if (failing_since_) return State::failing;
  return last_frame_ ? State::live : State::waiting;
}

bool SignalState::needs_card(Clock::time_point now) const {
  const State state = at(now);
  return state == State::lost || (state == State::failing && now - *failing_since_ > kCardInterval);
}

bool SignalState::card_is_due(Clock::time_point now) const {
  return needs_card(now) && now >= next_card_;
}

}  // namespace mjpegd
