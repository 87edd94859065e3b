#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "engine/engine.h"
#include "proto/reshaping.h"

namespace mjpegd {

/// Applies a reshaping to frames, for one thread at a time. It keeps its frames for reuse.
class Reshaper {
 public:
  explicit Reshaper(const Engine& engine) : engine_(engine) {}

  /// `caption` is drawn if the reshaping has a clock. A frame that is stamped `no_signal` needs no
  /// pixels: it becomes a card of the size that its picture would have had.
  Result<std::shared_ptr<const Frame>> reshape(const Frame& frame, const Reshaping& reshaping,
                                               std::string_view caption, Priority priority);

 private:
  /// Frames of whichever format was last asked for.
  struct Pool {
    FrameFormat format;
    std::optional<FramePool> frames;
  };

  Result<std::shared_ptr<Frame>> acquire(Pool& pool, FrameFormat format, Size size,
                                         Priority priority);
  Result<> paint(const Frame& window, const Reshaping& reshaping, Size scaled, Priority priority,
                 Frame& out);

  const Engine& engine_;
  std::unique_ptr<Scaler> scaler_;
  Pool scaled_;
  Pool finished_;
};

}  // namespace mjpegd
