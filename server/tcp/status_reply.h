#pragma once

#include "server/net/duplex.h"
#include "server/service/frame_input.h"

namespace mjpegd {

/// `reply=status`: publishes frames, and tells their producer how that goes.
class StatusReply {
 public:
  /// With `tells_demand`, it also says whether anyone wants the frames.
  StatusReply(Connection& connection, bool tells_demand)
      : connection_(connection), duplex_(connection), tells_demand_(tells_demand) {}

  /// For Producer::on_demand.
  [[nodiscard]] std::function<void()> on_demand();

  /// All of the reply but its last line. It gives the number of frames.
  Task<Result<std::uint64_t>> run(std::string opening, FrameInput& input, const Engine& engine,
                                  Publisher& publisher);

 private:
  Task<Result<>> receive(FrameInput& input, const Engine& engine, Publisher& publisher);
  Task<Result<>> tell_demand(const Publisher& publisher);

  Connection& connection_;
  Duplex duplex_;
  bool tells_demand_;
  std::uint64_t frames_ = 0;
};

}  // namespace mjpegd
