#pragma once

#include <new>

namespace mjpegd {

/// Abandons `step` if it finds the heap exhausted. A connection or a tick may be lost in that way,
/// but the daemon goes on.
void survive(const auto& step) {
  try {
    step();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): logging needs memory too.
  }
}

/// Runs an io_context until it stops, whichever of its handlers are abandoned.
void run_context(auto& context) {
  while (!context.stopped()) survive([&] { context.run(); });
}

}  // namespace mjpegd
