#pragma once

#include <memory>

#include "encoder/base/frame_limits.h"

namespace mjpegd {

/// Frames of any format for the steps between a producer and a back end, within the limits. Their
/// rows have room for a vector past their ends, and their planes for a JPEG's last row of chroma.
/// Thread-safe.
class FrameAllocator {
 public:
  explicit FrameAllocator(const FrameLimits& limits);

  /// The frame has the padding that suits it, whatever `format` has.
  Result<std::shared_ptr<Frame>> allocate(FrameFormat format, Priority priority);

 private:
  const FrameLimits& limits_;
  BufferPool buffers_;
};

}  // namespace mjpegd
