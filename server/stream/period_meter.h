#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>

#include "engine/period.h"

namespace mjpegd {

/// Finds out how far apart a producer's frames really are.
class PeriodMeter {
 public:
  using Seconds = std::chrono::duration<double>;

  /// Takes a frame's time in microseconds. Gives the mean of the latest periods, unless that is
  /// what `rate` says, so that a true rate gives the same bytes whatever the container rounds to.
  std::optional<Seconds> measure(std::optional<std::int64_t> time, Ratio rate) {
    const std::optional<std::int64_t> last = std::exchange(last_, time);
    if (time && last && *time >= *last)
      add(Seconds((static_cast<double>(*time) - static_cast<double>(*last)) / 1e6));
    if (periods_.empty()) return {};
    const Seconds tolerance = 0.03 * period_of(rate) + kShortest / periods_.size();
    if (std::chrono::abs(mean() - period_of(rate)) <= tolerance) return {};
    return std::max(mean(), kShortest);
  }

 private:
  static constexpr std::size_t kWindow = 16;
  static constexpr Seconds kShortest{0.001};

  void add(Seconds period) {
    // A long pause counts for half a window at most, so that it does not pass for a change of rate.
    if (periods_.size() == kWindow)
      period = std::min(period, kWindow / 2 * std::max(mean(), kShortest));
    periods_.push_back(period);
    if (periods_.size() > kWindow) periods_.pop_front();
  }

  [[nodiscard]] Seconds mean() const {
    return std::accumulate(periods_.begin(), periods_.end(), Seconds()) / periods_.size();
  }

  std::optional<std::int64_t> last_;
  std::deque<Seconds> periods_;
};

/// A frame's arrival, as a `pts`.
inline std::int64_t arrival_time(const FrameStamp& stamp) {
  return stamp.arrival.time_since_epoch() / std::chrono::microseconds(1);
}

}  // namespace mjpegd
