#pragma once

#include <string_view>

#include "engine/engine.h"
#include "engine/frame_allocator.h"
#include "engine/plan.h"

namespace mjpegd {

/// Carries out the route `splice`: puts a mask and text into a camera's JPEGs where they lie.
/// Thread-safe.
class Splicing {
 public:
  explicit Splicing(const Engine& engine)
      : engine_(engine), canvases_(engine.limits), packets_(kIdlePackets, engine.limits.memory) {}

  /// `time` is drawn if the recipe has a clock. The code `unavailable` means that the frame must
  /// be encoded instead.
  Result<Packet> splice(const Frame& frame, const Plan& plan, std::string_view time,
                        Priority priority);

 private:
  static constexpr std::size_t kIdlePackets = 8;

  const Engine& engine_;
  FrameAllocator canvases_;
  BufferPool packets_;
};

}  // namespace mjpegd
