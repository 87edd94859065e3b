#pragma once

#include <memory>
#include <string_view>

#include "engine/engine.h"
#include "engine/frame_allocator.h"
#include "engine/keys/reshaping.h"

namespace mjpegd {

/// Applies a reshaping to frames, and keeps their memory for reuse. Thread-safe.
class Reshaper {
 public:
  explicit Reshaper(const Engine& engine) : engine_(engine), frames_(engine.limits) {}

  /// `time` is drawn if the reshaping has a clock. A frame that is stamped `no_signal` needs no
  /// pixels: it becomes a card of the size that its picture would have had.
  Result<std::shared_ptr<const Frame>> reshape(const Frame& frame, const Reshaping& reshaping,
                                               const Geometry& geometry, std::string_view time,
                                               std::string_view card_text, Priority priority);

  /// Crops, turns and mirrors at the frame's own depth, where reshape() works in 8 bits.
  Result<std::shared_ptr<const Frame>> turn_samples(const Frame& frame, const Reshaping& reshaping,
                                                    const Geometry& geometry, Priority priority);

 private:
  Result<> paint(const Frame& window, const Reshaping& reshaping, Size scaled, Priority priority,
                 Frame& out);

  const Engine& engine_;
  FrameAllocator frames_;
};

}  // namespace mjpegd
