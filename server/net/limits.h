#pragma once

#include <chrono>
#include <cstddef>

namespace mjpegd {

/// For the lines that open a connection or a request.
inline constexpr std::chrono::seconds kOpeningTimeout{10};
/// From a signal until connections that have not finished are cut.
inline constexpr std::chrono::seconds kStopTimeout{3};

struct ConnectionLimits {
  std::size_t max_connections = 4096;
  std::chrono::seconds idle_timeout{60};
};

}  // namespace mjpegd
