#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/net/byte_source.h"
#include "server/net/task.h"

namespace mjpegd {

/// An accepted socket on which every wait has a limit. It is all that the protocols know of the
/// network. One read and one write may be under way at a time, on the connection's own thread.
class Connection final : public ByteSource {
 public:
  using Clock = std::chrono::steady_clock;

  /// Takes over the descriptor. `idle_timeout` limits each wait for the peer.
  Connection(const asio::any_io_executor& executor, int descriptor, std::string peer,
             std::chrono::seconds idle_timeout);
  ~Connection() override;

  [[nodiscard]] const std::string& peer() const { return peer_; }
  [[nodiscard]] asio::any_io_executor executor() const;

  Task<Result<std::size_t>> read(ReadSpace space) override;

  /// At least `count` bytes, unless the peer has no more. They will still be read.
  Task<Result<std::string_view>> peek(std::size_t count, Clock::time_point deadline);

  /// The next line with its line feed, which is missing only if the peer has no more or the line is
  /// longer than `limit`.
  Task<Result<std::string>> read_line(std::size_t limit,
                                      Clock::time_point deadline = Clock::time_point::max());

  /// Sends the three pieces as one, without copying them.
  Task<Result<>> write(std::string_view head, std::span<const std::uint8_t> body = {},
                       std::string_view tail = {});

  /// Waits until nearly all that was written has left the kernel, where frames would grow old.
  Task<Result<>> wait_for_backlog();

  /// Calls `gone`, on this thread, when the peer closes. Nothing may be read after this.
  void on_hangup(std::function<void()> gone);

  /// Sends the end of the output, then discards input until the peer closes or `limit` passes.
  /// To close with bytes unread would reset the connection, and the peer could lose our last words.
  Task<> linger(std::chrono::seconds limit);

  /// Makes reading fail from now on, with `reason`.
  void stop_reading(const Error& reason);

  /// Fails the waits that have passed their limit. The event loop calls it now and then.
  void enforce_deadlines(Clock::time_point now);

  /// Fails every wait, now and later.
  void close();

 private:
  struct Socket;

  Task<Result<std::size_t>> receive(ReadSpace space, Clock::time_point deadline);
  Task<Result<std::size_t>> receive_ahead(Clock::time_point deadline);
  Task<Result<>> wait_writable();

  std::shared_ptr<Socket> socket_;
  std::string peer_;
  std::chrono::seconds idle_timeout_;
  std::string ahead_;  ///< Received, and not yet read.
  std::optional<Error> stopped_;
  Clock::time_point read_deadline_ = Clock::time_point::max();
  Clock::time_point write_deadline_ = Clock::time_point::max();
};

}  // namespace mjpegd
