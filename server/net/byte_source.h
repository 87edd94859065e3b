#pragma once

#include <cstddef>

#include "proto/frame_reader.h"
#include "server/net/task.h"

namespace mjpegd {

/// A connection, or the body of a request on one.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// How many bytes came; none at the end.
  virtual Task<Result<std::size_t>> read(ReadSpace space) = 0;
};

}  // namespace mjpegd
