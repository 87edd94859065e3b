#pragma once

#include <cstddef>
#include <memory>

#include "proto/frame_reader.h"
#include "server/net/task.h"
#include "server/stream/stream.h"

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

/// The next frame, or null at the end.
Task<Result<std::shared_ptr<Frame>>> read_frame(ByteSource& source, FrameReader& reader);

/// Publishes frames until the source ends, and says how many there were.
Task<Result<std::uint64_t>> publish_frames(ByteSource& source, FrameReader& reader,
                                           Stream::Publisher& publisher);

}  // namespace mjpegd
