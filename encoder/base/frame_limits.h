#pragma once

#include <cstdint>
#include <memory>

#include "encoder/base/frame.h"

namespace mjpegd {

/// What frames from outside may take. By default, all that the encoder can.
struct FrameLimits {
  std::int64_t max_pixels = std::int64_t{kMaxSide} * kMaxSide;
  std::shared_ptr<MemoryBudget> memory;  ///< Null for no limit.

  Result<> check_pixels(Size size, int bands = 1) const;

  /// Whether such frames could ever be taken.
  Result<> check(const FrameFormat& format, const FrameLayout& layout) const;

  /// Whether a claim for so many bytes would succeed now.
  [[nodiscard]] bool has_room(std::size_t bytes, Priority priority) const {
    return !memory || memory->has_room(bytes, priority);
  }
};

}  // namespace mjpegd
