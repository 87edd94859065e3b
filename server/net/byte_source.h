#pragma once

#include <chrono>

#include <cstddef>

#include "proto/frame_reader.h"
#include "server/net/task.h"

namespace mjpegd {

/// A connection, or the body of a request on one.
class ByteSource {
 public:
  using Clock = std::chrono::steady_clock;

  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// How many bytes came; none at the end. It fails if none come by the deadline.
  virtual Task<Result<std::size_t>> read(ReadSpace space, Clock::time_point deadline) = 0;
};

}  // namespace mjpegd
