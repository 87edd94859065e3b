#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "proto/frame_limits.h"
#include "proto/reshaping.h"
#include "server/media/scaler.h"

namespace mjpegd {

/// Applies a reshaping to frames, for one thread at a time. It keeps its frames for reuse.
class Shaper {
 public:
  explicit Shaper(FrameLimits limits) : limits_(std::move(limits)) {}

  /// `caption` is drawn if the reshaping has a clock. A frame that is stamped `no_signal` needs no
  /// pixels: it becomes a card of the size that its picture would have had.
  Result<std::shared_ptr<const Frame>> shape(const Frame& frame, const Reshaping& reshaping,
                                             std::string_view caption);

 private:
  /// Frames of whichever format was last asked for.
  struct Supply {
    FrameFormat format;
    std::optional<FramePool> pool;
  };

  Result<std::shared_ptr<Frame>> acquire(Supply& supply, FrameFormat format, Size size);
  Result<> paint(const Frame& window, const Reshaping& reshaping, Size scaled, Frame& out);

  FrameLimits limits_;
  Scaler scaler_;
  Supply scaled_;
  Supply finished_;
};

}  // namespace mjpegd
