#pragma once

#include <functional>
#include <memory>

#include "proto/address.h"
#include "server/net/connection.h"
#include "server/net/limits.h"

namespace mjpegd {

/// What is spoken on a port.
struct Protocol {
  std::function<Task<>(Connection&)> serve;
  /// Turns a connection away.
  std::function<Task<>(Connection&, const Error&)> refuse;
};

/// Listens, and runs a coroutine for each connection.
class EventLoop {
 public:
  struct Hooks {
    std::function<void()> tick;  ///< Twice a second.
    std::function<void()> stop;  ///< Once, at the first signal.
  };

  /// From here on, SIGINT and SIGTERM wait for run().
  explicit EventLoop(const ConnectionLimits& limits);
  ~EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  /// Returns the address as bound, which matters for port 0.
  Result<Address> listen(const Address& address, Protocol protocol);

  /// Serves until SIGINT or SIGTERM. Then it stops accepting and reading, and returns when every
  /// connection has finished. A second signal cuts them at once.
  void run(const Hooks& hooks);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace mjpegd
