#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>

#include "server/stream/rate_meter.h"

namespace mjpegd {

/// What all the renditions of a stream have done, past ones included. Thread-safe.
class StreamCounters {
 public:
  /// Upper bounds, in seconds. One more bucket takes the rest.
  static constexpr std::array kDelayBounds = {0.0005, 0.001, 0.002, 0.005, 0.01, 0.02,
                                              0.05,   0.1,   0.2,   0.5,   1.0};

  struct Counts {
    std::uint64_t frames_encoded = 0;
    std::uint64_t frames_repeated = 0;
    std::uint64_t frames_passed = 0;
    std::uint64_t frames_dropped = 0;
    std::uint64_t bytes_encoded = 0;
    std::uint64_t bytes_sent = 0;  ///< To all viewers of video, and to other nodes.
    RateMeter sending;             ///< Of those bytes.
    std::array<std::uint64_t, kDelayBounds.size() + 1> delays{};
    double delay_sum = 0;
    double recent_delay = 0;  ///< Smoothed.

    /// From a frame's last byte to its packet.
    void add_delay(double seconds) {
      ++delays[std::ranges::lower_bound(kDelayBounds, seconds) - kDelayBounds.begin()];
      delay_sum += seconds;
      recent_delay += (seconds - recent_delay) / (recent_delay == 0 ? 1 : 8);
    }
  };

  template <class Change>
  void update(Change change) {
    const std::scoped_lock lock(mutex_);
    change(counts_);
  }

  [[nodiscard]] Counts read() const {
    const std::scoped_lock lock(mutex_);
    return counts_;
  }

 private:
  mutable std::mutex mutex_;
  Counts counts_;
};

}  // namespace mjpegd
