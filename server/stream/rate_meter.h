#pragma once

#include <chrono>

namespace mjpegd {

/// An amount a second, over the last window of a second or more.
class RateMeter {
 public:
  using Clock = std::chrono::steady_clock;

  void add(double amount, Clock::time_point now) {
    const Seconds window = now - window_start_;
    sum_ += amount;
    if (window < kWindow) return;
    rate_ = window < kForgetAfter ? sum_ / window.count() : 0;
    sum_ = 0;
    window_start_ = now;
  }

  [[nodiscard]] double per_second(Clock::time_point now) const {
    return now - window_start_ < kForgetAfter ? rate_ : 0;
  }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr Seconds kWindow{1};
  static constexpr Seconds kForgetAfter{3};

  Clock::time_point window_start_;
  double sum_ = 0;
  double rate_ = 0;
};

}  // namespace mjpegd
