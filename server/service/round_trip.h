#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/pipeline.h"
#include "server/net/duplex.h"
#include "server/service/frame_input.h"

namespace mjpegd {

/// Returns every frame of a connection as a packet, in order. One coroutine reads frames while the
/// pipeline has room and another writes packets, so a slow reader slows its own sender.
class RoundTrip : NoCopy {
 public:
  using Send = std::function<Task<Result<>>(const Packet&)>;

  struct Setup {
    FrameInput& input;
    Recipe recipe;
    Publisher* publisher = nullptr;  ///< Null if the frames are private.
  };

  /// Fails for a recipe that would leave frames out.
  static Result<> check(const Recipe& recipe);

  /// `name` is what the key `clock` draws.
  RoundTrip(Connection& connection, const Service& service, std::string name);

  /// An error comes after the packets of all the frames before it. After a success it may run
  /// again, and keeps its encoder for that if no later byte can depend on it.
  Task<Result<>> run(const Setup& setup, Send send);

 private:
  class Tally;

  Task<Result<>> send_packets(Send send, Tally& tally);

  const Service& service_;
  const std::string name_;
  Duplex duplex_;
  Wakeup room_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace mjpegd
