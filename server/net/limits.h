#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace mjpegd {

/// How often deadlines are looked at.
inline constexpr std::chrono::milliseconds kTick{500};
/// For the lines that open a connection or a request.
inline constexpr std::chrono::seconds kOpeningTimeout{10};
/// From a signal until connections that have not finished are cut.
inline constexpr std::chrono::seconds kStopTimeout{3};

struct ConnectionLimits {
  std::size_t max_connections = 4096;
  std::chrono::seconds idle_timeout{60};
  int threads = 1;
  std::chrono::seconds drain{0};  ///< From SIGTERM until it stops accepting.
};

struct ConnectionCounts {
  std::size_t open = 0;
  std::uint64_t refused = 0;
};

}  // namespace mjpegd
