#pragma once

#include <cstddef>
#include <memory>

#include "proto/frame_reader.h"
#include "server/net/task.h"
#include "server/stream/hub.h"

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

/// Hub::claim, with a second's patience: a producer that reconnects at once finds its last
/// connection still being read.
Task<Result<std::unique_ptr<Stream::Publisher>>> claim_stream(Hub& hub, std::string name,
                                                              Producer producer);

/// Publishes frames until the source ends, and says how many there were.
Task<Result<std::uint64_t>> publish_frames(ByteSource& source, FrameReader& reader,
                                           Stream::Publisher& publisher);

}  // namespace mjpegd
