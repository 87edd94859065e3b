#include "server/sources/pacer.h"

#include <algorithm>
#include <thread>

namespace mjpegd {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kStopCheck{50};
/// After a longer stall, play goes on from there and does not race to catch up.
constexpr std::chrono::milliseconds kMostBehind{250};

}  // namespace

void sleep_until(Clock::time_point time, const StopFlag& stop) {
  for (auto now = Clock::now(); now < time && !stop; now = Clock::now()) {
    std::this_thread::sleep_until(std::min(time, now + kStopCheck));
  }
}

void Pacer::wait_for(const Frame& frame, const StopFlag& stop) {
  const std::chrono::microseconds due = timeline_.place(frame.stamp, frame.format.rate);
  const Clock::time_point now = Clock::now();
  if (!origin_ || now - (*origin_ + due) > kMostBehind) origin_ = now - due;
  origin_ = std::min(*origin_, now + kLongestPause - due);
  sleep_until(*origin_ + due, stop);
}

}  // namespace mjpegd
