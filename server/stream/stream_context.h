#pragma once

#include <memory>
#include <string>

#include "engine/engine.h"
#include "server/stream/counters.h"

namespace mjpegd {

/// What the renditions of one stream have in common.
struct StreamContext {
  std::string name;
  const Engine& engine;
  std::size_t queue_limit = 0;  ///< Frames of a rendition that may wait for the encoder.
  std::shared_ptr<StreamCounters> counters = std::make_shared<StreamCounters>();
};

}  // namespace mjpegd
