#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "encoder/packet.h"
#include "proto/read_space.h"
#include "server/net/limits.h"
#include "server/net/task.h"
#include "server/net/unread_packets.h"
#include "server/security/tls.h"

namespace mjpegd {

/// A socket on which every wait has a limit. It is all that the protocols know of the
/// network. One read and one write may be under way at a time, on the connection's own thread.
class Connection : NoCopy {
 public:
  using Clock = std::chrono::steady_clock;

  /// Takes over the descriptor. `idle_timeout` limits each wait for the peer.
  Connection(const asio::any_io_executor& executor, int descriptor, std::string peer,
             std::chrono::seconds idle_timeout);
  ~Connection();

  [[nodiscard]] const std::string& peer() const { return peer_; }
  [[nodiscard]] asio::any_io_executor executor() const;
  [[nodiscard]] bool secure() const { return tls_.has_value(); }

  /// Waits for the first byte, and goes on in TLS if that is what the peer speaks.
  Task<Result<bool>> start_tls(const TlsIdentity& identity, Clock::time_point deadline);

  /// Goes on in TLS, as the client of `host`.
  Result<> open_tls(const TlsTrust& trust, const std::string& host);

  /// Gives how many bytes came, which is 0 at the end. It fails if none come by the deadline.
  Task<Result<std::size_t>> read(ReadSpace space,
                                 Clock::time_point deadline = Clock::time_point::max());

  /// Shows at least `count` bytes, unless the peer has no more. A later read still gets them.
  Task<Result<std::string_view>> peek(std::size_t count,
                                      Clock::time_point deadline = Clock::time_point::max());
  /// Passes over bytes that were peeked at.
  void skip(std::size_t count) { ahead_.erase(0, count); }

  /// The next line with its line feed, which is missing only if the peer has no more or the line is
  /// longer than `limit`.
  Task<Result<std::string>> read_line(std::size_t limit,
                                      Clock::time_point deadline = Clock::time_point::max());

  /// Sends the three pieces as one, without copying them. After a failure nothing more is sent.
  Task<Result<>> write(std::string_view head, std::span<const std::uint8_t> body = {},
                       std::string_view tail = {});

  /// Sends a packet in the same way, and takes its buffer away. While the viewer keeps us waiting,
  /// that is left with `unread`, which may free it and cut the connection.
  Task<Result<>> write_to_viewer(std::string_view head, Packet& packet, std::string_view tail,
                                 UnreadPackets& unread);

  /// Tells the peer that no more will be written.
  Task<Result<>> finish_writing();

  /// Whether much that was written is still in the kernel, where frames would grow old.
  [[nodiscard]] bool backlogged() const;
  Task<Result<>> wait_for_backlog();

  /// How many bytes have been written, and are not yet known to have reached the peer's machine.
  [[nodiscard]] std::size_t queued_bytes() const;
  /// The kernel's latest measurement, or 0 if it has none.
  [[nodiscard]] std::chrono::microseconds round_trip() const;

  /// How often the peer has kept us waiting.
  [[nodiscard]] std::uint64_t waits_to_send() const { return waits_to_send_; }

  /// Sends the end of the output, then discards input until the peer closes or `limit` passes.
  /// To close with bytes unread would reset the connection, and the peer could lose our last words.
  Task<> linger(std::chrono::seconds limit);

  /// From now on the peer need not send anything, and its reads go on when the server stops.
  void expect_silence() { listening_only_ = true; }
  [[nodiscard]] bool expects_silence() const { return listening_only_; }

  /// While this is allowed, the peer need not send anything. Afterwards its time starts afresh.
  void allow_pause(bool allowed);

  /// Makes reading fail from now on, with `reason`.
  void stop_reading(const Error& reason);
  /// Gives a function that does that from any thread. It may outlive the connection.
  [[nodiscard]] std::function<void(const Error&)> stopper() const;

  /// From now on `permit` is asked whenever deadlines are enforced. Reading stops with its first
  /// failure.
  void keep_checking(std::function<Result<>()> permit) { permit_ = std::move(permit); }

  /// Fails the waits that have passed their limit. The event loop calls it now and then.
  void enforce_deadlines(Clock::time_point now);

  /// Fails every wait, now and later.
  void close();

  std::shared_ptr<ConnectionSlot> slot;  ///< Null for one that this end has opened.
  bool on_this_machine = false;          ///< The peer has a loopback address, or a Unix socket.

 private:
  struct Socket;
  using Pieces = std::array<std::span<const std::uint8_t>, 3>;

  Task<Result<std::size_t>> receive(ReadSpace space, Clock::time_point deadline);
  Task<Result<std::size_t>> receive_ahead(Clock::time_point deadline);
  Result<Transferred> try_receive(const ReadSpace& space);
  Result<Transferred> try_send(const Pieces& pieces);
  Task<Result<>> send(Pieces pieces, std::shared_ptr<const Buffer> buffer, UnreadPackets* unread);
  Task<Result<>> wait_to_receive(Transferred::Wait wait, Clock::time_point deadline);
  Task<Result<>> wait_to_send(Transferred::Wait wait);
  [[nodiscard]] std::function<void()> cutter() const;

  std::shared_ptr<Socket> socket_;
  std::optional<TlsSession> tls_;
  std::string peer_;
  std::function<Result<>()> permit_;
  std::chrono::seconds idle_timeout_;
  bool listening_only_ = false;
  bool pause_allowed_ = false;
  Clock::time_point pause_ended_;
  std::uint64_t waits_to_send_ = 0;
  std::string ahead_;  ///< Received, and not yet read.
  Clock::time_point read_deadline_ = Clock::time_point::max();
  Clock::time_point write_deadline_ = Clock::time_point::max();
};

}  // namespace mjpegd
