#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>

namespace mjpegd {

/// States what must be true unless the program has a bug. Unlike `assert`, it is checked in release
/// builds too, so it stays out of the kernels' loops.
inline void invariant(bool holds, const char* statement,
                      std::source_location where = std::source_location::current()) {
  if (holds) [[likely]]
    return;
  std::fprintf(stderr, "mjpegd has a bug, please report it. In %s, this does not hold: %s\n",
               where.function_name(), statement);
  std::abort();
}

}  // namespace mjpegd
