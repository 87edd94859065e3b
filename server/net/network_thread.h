#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <list>
#include <thread>

#include "server/net/limits.h"
#include "server/net/protocol.h"
#include "server/net/wakeup.h"

namespace mjpegd {

struct Accepted {
  int descriptor = -1;
  std::string peer;
  bool on_this_machine = false;
  const Protocol& protocol;
  std::optional<Error> over_limit;  ///< Why it is not to be served as usual.
  std::shared_ptr<ConnectionSlot> slot;
  std::function<void()> on_closed;  ///< It runs on the network thread.
};

/// A thread, and the connections that live on it from their first byte to their last.
class NetworkThread : NoCopy {
 public:
  explicit NetworkThread(std::chrono::seconds idle_timeout);
  ~NetworkThread() { join(); }

  // These may be called from any other thread.

  /// Takes over the descriptor, unless this throws.
  void adopt(Accepted accepted);
  /// Ends the reading of every connection but the viewers'.
  void stop_reading(const Error& reason);
  void close_all();
  /// Its connections must have ended.
  void join();

  [[nodiscard]] std::size_t connections() const { return count_; }

 private:
  void start(const Accepted& accepted);
  Task<> enforce_deadlines();

  std::chrono::seconds idle_timeout_;
  asio::io_context context_{1};
  std::list<Connection> connections_;
  std::atomic<std::size_t> count_ = 0;
  std::thread thread_;
};

}  // namespace mjpegd
