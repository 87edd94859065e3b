#pragma once

#include <functional>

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
    const Service& service;
    std::string name;
    Recipe recipe;
    Publisher* publisher = nullptr;  ///< Null if the frames are private.
  };

  /// Fails for a recipe that would leave frames out.
  static Result<> check(const Recipe& recipe);

  RoundTrip(Connection& connection, Setup setup);
  ~RoundTrip();

  /// An error comes after the packets of all the frames before it.
  Task<Result<>> run(Send send);

 private:
  /// Brings the count of frames that came in up to date.
  void count_frames();
  Task<Result<>> send_packets(Send send);

  Setup setup_;
  ReplyCounters& counters_;
  std::uint64_t counted_ = 0;
  std::uint64_t answered_ = 0;
  Duplex duplex_;
  Wakeup room_;
  Pipeline pipeline_;
  Intake intake_{pipeline_, setup_.publisher};
};

}  // namespace mjpegd
