#pragma once

#include <chrono>
#include <cstdint>

namespace mjpegd {

/// Counts a command's frames. On a terminal, it keeps a line about them up to date.
class Progress {
 public:
  Progress();

  void add(std::size_t jpeg_bytes);

  /// Prints the totals, on a terminal or not.
  void finish() const;

 private:
  using Clock = std::chrono::steady_clock;

  void print(const char* end) const;

  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
  std::uint64_t frames_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace mjpegd
