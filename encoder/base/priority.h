#pragma once

#include <cstddef>
#include <cstdint>

namespace mjpegd {

/// Whose work goes first when CPU time or memory is short. The most important is the smallest.
enum class Priority : std::uint8_t {
  recording,  ///< Recordings, pushes and replies, and the raw frames of running producers.
  stream,     ///< A stream's own rendition.
  viewer,     ///< A rendition that viewers have asked for with keys of their own.
};

inline constexpr std::size_t kPriorities = 3;

/// A producer's first frame ranks lowest, so that new producers can't starve running ones.
inline constexpr Priority kNewcomerPriority = Priority::viewer;

}  // namespace mjpegd
