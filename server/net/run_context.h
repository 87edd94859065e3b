#pragma once

#include <boost/asio/io_context.hpp>
#include <new>

namespace mjpegd {

/// Runs the context until it stops. A handler that finds the heap exhausted is abandoned, and the
/// others go on.
inline void run_context(boost::asio::io_context& context) {
  while (!context.stopped()) {
    try {
      context.run();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): logging needs memory too.
    }
  }
}

}  // namespace mjpegd
