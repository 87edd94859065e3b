#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace mjpegd::log {

/// Warns of frames that a recording or a push has lost: of the first at once, and then of their
/// number at most every ten seconds. For one thread at a time.
class LossLog {
 public:
  using Clock = std::chrono::steady_clock;

  /// `cause` completes "frames were lost, since ...", and names the cure.
  LossLog(std::string stream, std::string cause)
      : stream_(std::move(stream)), cause_(std::move(cause)) {}
  ~LossLog();
  LossLog(const LossLog&) = delete;
  LossLog& operator=(const LossLog&) = delete;

  /// With no `frames`, it only writes what it has held back, if that is due.
  void add(std::uint64_t frames, Clock::time_point now);

 private:
  const std::string stream_;
  const std::string cause_;
  std::uint64_t unlogged_ = 0;
  Clock::time_point quiet_until_ = Clock::time_point::min();
};

}  // namespace mjpegd::log
