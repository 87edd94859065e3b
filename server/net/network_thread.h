#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <list>
#include <thread>

#include "server/net/limits.h"
#include "server/net/protocol.h"
#include "server/net/wakeup.h"

namespace mjpegd {

/// A thread, and the connections that live on it from their first byte to their last.
class NetworkThread {
 public:
  /// `on_closed` runs on the thread as each connection ends, and hears whether it had been welcome.
  NetworkThread(std::chrono::seconds idle_timeout, std::function<void(bool)> on_closed);
  ~NetworkThread() { join(); }
  NetworkThread(const NetworkThread&) = delete;
  NetworkThread& operator=(const NetworkThread&) = delete;

  // These may be called from any other thread.

  /// Takes over the descriptor. With a `refusal`, the peer only hears that.
  void adopt(int descriptor, std::string peer, const Protocol& protocol,
             std::optional<Error> refusal);
  /// Ends the reading of every connection but the viewers'.
  void stop_reading(const Error& reason);
  void close_all();
  /// Its connections must have ended.
  void join();

  [[nodiscard]] std::size_t connections() const { return count_; }

 private:
  void start(int descriptor, std::string peer, const Protocol& protocol,
             std::optional<Error> refusal);
  Task<> enforce_deadlines();

  std::chrono::seconds idle_timeout_;
  std::function<void(bool)> on_closed_;
  asio::io_context context_{1};
  std::list<Connection> connections_;
  std::atomic<std::size_t> count_ = 0;
  std::thread thread_;
};

}  // namespace mjpegd
