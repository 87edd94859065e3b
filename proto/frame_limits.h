#pragma once

#include <cstdint>
#include <memory>

#include "encoder/frame.h"

namespace mjpegd {

/// What a stranger's frames may take. By default, all that the encoder can.
struct FrameLimits {
  /// A newcomer must leave a quarter of the memory, so that it can't starve running streams.
  enum class Claimant : std::uint8_t { newcomer, running };

  std::int64_t max_pixels = std::int64_t{kMaxSide} * kMaxSide;
  std::shared_ptr<MemoryBudget> memory;  ///< Null for no limit.
  bool may_use_reserve = true;           ///< If not, every claim is a newcomer's.

  /// Whether such frames could ever be taken.
  Result<> check(const FrameFormat& format, const FrameLayout& layout) const;

  /// Counts the first `bytes` of a buffer against the memory, for as long as the buffer lives.
  Result<> charge(Buffer& buffer, std::size_t bytes, Claimant claimant) const;

  /// Whether a newcomer would find any memory.
  [[nodiscard]] bool has_room() const;
};

}  // namespace mjpegd
