#pragma once

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <string>

#include "proto/address.h"
#include "server/net/task.h"

namespace mjpegd {

/// A listening socket, of TCP or of Unix. It belongs to the thread of its executor.
class Listener : NoCopy {
 public:
  struct Arrival {
    int descriptor = -1;  ///< The caller's to close.
    std::string peer;
    bool on_this_machine = false;
  };

  /// Throws boost::system::system_error. A Unix socket gets the address's mode, and replaces only a
  /// socket that refuses connections.
  Listener(const asio::any_io_executor& executor, const Address& address);
  ~Listener() { close(); }

  /// It has the port that the system chose, if 0 was asked for.
  [[nodiscard]] const Address& address() const { return address_; }
  /// Whether only this machine can reach it.
  [[nodiscard]] bool local() const { return local_; }

  Task<Result<Arrival>> accept();

  /// A Unix socket's file is removed.
  void close() noexcept;
  [[nodiscard]] bool is_open() const { return acceptor_.is_open(); }

 private:
  using Sockets = asio::generic::stream_protocol;

  void bind_tcp();
  void bind_unix();

  Address address_;
  bool local_ = true;
  asio::basic_socket_acceptor<Sockets> acceptor_;
  ino_t file_ = 0;
};

}  // namespace mjpegd
