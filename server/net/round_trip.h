#pragma once

#include <functional>

#include "server/net/duplex.h"

namespace mjpegd {

/// Returns every frame of a connection as a JPEG, in order. One coroutine reads frames while the
/// encoder has room and another writes packets, so a slow reader slows its own sender.
class RoundTrip {
 public:
  using Send = std::function<Task<Result<>>(const Packet&)>;

  struct Setup {
    ByteSource& source;
    FrameReader& reader;
    Engine& engine;
    std::string name;
    Recipe recipe;
    Stream::Publisher* publisher = nullptr;  ///< Null if the frames are private.
  };

  /// Fails for a recipe that would leave frames out.
  static Result<> check(const Recipe& recipe);

  RoundTrip(Connection& connection, Setup setup);

  /// An error comes after the packets of all the frames before it.
  Task<Result<>> run(Send send);

 private:
  Task<Result<>> receive_frames();
  Task<Result<>> send_packets(Send send);

  Setup setup_;
  Duplex duplex_;
  Wakeup room_;
  filters::Stabilizer stabilizer_;
  Encoder encoder_;
};

}  // namespace mjpegd
