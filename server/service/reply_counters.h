#pragma once

#include <atomic>
#include <cstdint>

namespace mjpegd {

/// What all the replies and requests to /encode have done. Once they have ended, each frame that
/// came in has been either encoded or dropped.
struct ReplyCounters {
  std::atomic<std::uint64_t> open = 0;
  std::atomic<std::uint64_t> failed = 0;
  std::atomic<std::uint64_t> frames_in = 0;
  std::atomic<std::uint64_t> frames_encoded = 0;
  std::atomic<std::uint64_t> frames_dropped = 0;
  std::atomic<std::uint64_t> bytes_encoded = 0;
  std::atomic<std::size_t> held_bytes = 0;  ///< Of answers to /encode that are not yet sent.
};

}  // namespace mjpegd
