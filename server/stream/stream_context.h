#pragma once

#include <atomic>
#include <string>

#include "engine/engine.h"
#include "server/stream/counters.h"
#include "server/stream/signal_state.h"

namespace mjpegd {

/// What a stream and its renditions have in common. A rendition may outlive its stream.
struct StreamContext {
  std::string name;
  const Engine& engine;
  std::size_t queue_limit = 0;  ///< Frames of a rendition that may wait for the encoder.
  StreamCounters counters;
  SignalState signal;
  /// The size of the stream's pictures, wherever they are, or else the size of a failing source's
  /// card. It is empty while neither is known.
  std::atomic<Size> expected_size;
};

}  // namespace mjpegd
