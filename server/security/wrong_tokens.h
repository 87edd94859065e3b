#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <string>

namespace mjpegd {

/// Counts the wrong tokens that come from each address, and says how long each must wait for its
/// answer. It never reads the clock. Thread-safe.
class WrongTokens {
 public:
  using Clock = std::chrono::steady_clock;

  /// The first few wrong tokens are not delayed, since anyone may mistype.
  static constexpr int kAnsweredAtOnce = 5;
  static constexpr std::chrono::milliseconds kFirstDelay{250};
  static constexpr std::chrono::milliseconds kLongestDelay{2000};
  static constexpr std::chrono::minutes kForgottenAfter{1};
  /// While this many addresses are remembered, all others get the longest delay.
  static constexpr std::size_t kMostAddresses = 4096;

  /// `peer` is HOST:PORT, of which only the host counts. All peers on Unix sockets count as one.
  std::chrono::milliseconds delay_for(const std::string& peer, Clock::time_point now);

  [[nodiscard]] std::uint64_t total() const { return total_; }

 private:
  struct Record {
    int count = 0;
    Clock::time_point last;
  };

  std::atomic<std::uint64_t> total_ = 0;
  std::mutex mutex_;
  std::map<std::string, Record> records_;
  Clock::time_point tidy_at_;
};

}  // namespace mjpegd
