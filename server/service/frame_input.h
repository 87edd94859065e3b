#pragma once

#include <chrono>
#include <memory>

#include "server/net/byte_source.h"
#include "server/service/service.h"

namespace mjpegd {

/// The raw frames that come on a connection, or in the body of a request.
class FrameInput {
 public:
  FrameInput(ByteSource& source, const InputOptions& options, const Service& service)
      : source_(source),
        reader_(options, service.hub.engine().limits),
        time_for_a_frame_(service.idle_timeout) {}

  /// The next frame, or null at the end. One that has begun must be whole within the idle limit,
  /// since it holds memory meanwhile.
  Task<Result<std::shared_ptr<Frame>>> next();

  [[nodiscard]] const FrameReader& reader() const { return reader_; }

 private:
  ByteSource& source_;
  FrameReader reader_;
  std::chrono::seconds time_for_a_frame_;
};

/// Publishes frames until the input ends, and says how many there were.
Task<Result<std::uint64_t>> publish_frames(FrameInput& input, const Engine& engine,
                                           Publisher& publisher);

}  // namespace mjpegd
