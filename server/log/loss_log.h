#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "encoder/base/result.h"

namespace mjpegd::log {

/// Warns of lost frames. The first is logged at once, and later ones are counted and logged at most
/// every ten seconds. For one thread at a time.
class LossLog : NoCopy {
 public:
  using Clock = std::chrono::steady_clock;

  explicit LossLog(std::string stream) : stream_(std::move(stream)) {}
  ~LossLog();

  /// `cause` names the cure too. A line for several losses gives the cause of the latest.
  void add(std::uint64_t frames, std::string_view cause, Clock::time_point now);
  /// Writes what it has held back, if that is due.
  void flush(Clock::time_point now);

 private:
  const std::string stream_;
  std::string cause_;
  std::uint64_t unlogged_ = 0;
  Clock::time_point quiet_until_ = Clock::time_point::min();
};

}  // namespace mjpegd::log
