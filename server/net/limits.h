#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace mjpegd {

/// How often deadlines are looked at.
inline constexpr std::chrono::milliseconds kTick{500};
/// For the lines that open a connection or a request.
inline constexpr std::chrono::seconds kOpeningTimeout{10};
/// The same for a connection that is over the limit, so that idle ones don't keep a probe out.
inline constexpr std::chrono::seconds kOverLimitOpeningTimeout{2};
/// So many connections over the limit are heard on each port, to be told why or to be served as
/// probes. Any more are just closed.
inline constexpr std::size_t kMaxOverLimit = 64;
/// From a signal until connections that have not finished are cut.
inline constexpr std::chrono::seconds kStopTimeout{3};

struct ConnectionLimits {
  std::size_t max_connections = 4096;
  std::chrono::seconds idle_timeout{60};
  int threads = 1;
  std::chrono::seconds drain{0};  ///< From SIGTERM until it stops accepting.
};

struct ConnectionCounters {
  std::atomic<std::size_t> open = 0;  ///< Within the limit.
  std::atomic<std::uint64_t> refused = 0;
};

}  // namespace mjpegd
