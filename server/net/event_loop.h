#pragma once

#include <functional>
#include <memory>

#include "proto/address.h"
#include "server/net/limits.h"
#include "server/net/protocol.h"

namespace mjpegd {

/// Listens, deals connections out to the network threads, and handles signals.
class EventLoop : NoCopy {
 public:
  /// They run on the thread that calls run().
  struct Hooks {
    std::function<void()> tick;    ///< Twice a second.
    std::function<void()> reload;  ///< At SIGHUP.
    std::function<void()> drain;   ///< Once, at the first SIGINT or SIGTERM.
    std::function<void()> stop;    ///< Once, when it has stopped accepting.
  };

  struct Bound {
    Address address;  ///< It has the port that the system chose, if 0 was asked for.
    bool loopback = false;
  };

  /// Signals that come after this are kept until run() handles them.
  explicit EventLoop(const ConnectionLimits& limits);
  ~EventLoop();

  /// These two are for the thread that calls run(), before that or in a hook.
  Result<Bound> listen(const Address& address, Protocol protocol);
  /// The connections that the port has accepted stay open.
  void stop_listening(const Address& bound);

  /// Serves until SIGINT, or until the time to drain has passed since SIGTERM. Then it stops
  /// accepting and reading, and returns when every connection has finished. A second signal cuts
  /// them at once.
  void run(const Hooks& hooks);

  /// Any thread may use them.
  ConnectionCounters& counters();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace mjpegd
