#include "server/log/loss_log.h"

#include "server/log/log.h"

namespace mjpegd::log {

LossLog::~LossLog() {
  try {
    flush(quiet_until_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the counters still have them.
  }
}

void LossLog::add(std::uint64_t frames, std::string_view cause, Clock::time_point now) {
  unlogged_ += frames;
  cause_ = cause;
  flush(now);
}

void LossLog::flush(Clock::time_point now) {
  if (unlogged_ == 0 || now < quiet_until_) return;
  loss(fmt::format("stream {}: {} {} lost: {}", stream_, unlogged_,
                   unlogged_ == 1 ? "frame was" : "frames were", cause_));
  unlogged_ = 0;
  quiet_until_ = now + std::chrono::seconds(10);
}

}  // namespace mjpegd::log
