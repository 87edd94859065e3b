#include "server/stream/signal_state.h"

#include <algorithm>

namespace mjpegd {

void SignalState::frame_arrived(Clock::time_point now, Seconds period) {
  // A producer may state any rate, and the clock's numbers must not overflow.
  constexpr std::chrono::years kLongest{10};
  last_frame_ = silent_since_ = now;
  patience_ = std::clamp<Seconds>(3 * period, kLostAfterSilence, kLongest);
  producing_ = true;
  update();
}

void SignalState::producer_stopped() {
  producing_ = standby_ = false;
  patience_ = kLostAfterStopping;
  update();
}

void SignalState::set_standby(bool standby, Clock::time_point now) {
  standby_ = standby && producing_;
  if (!standby && producing_) silent_since_ = now;
  update();
}

void SignalState::forget_frames() {
  last_frame_.reset();
  producer_stopped();
}

void SignalState::update() {
  lost_at_ = last_frame_ && !standby_
                 ? silent_since_ + std::chrono::ceil<Clock::duration>(patience_)
                 : Clock::time_point::max();
}

}  // namespace mjpegd
