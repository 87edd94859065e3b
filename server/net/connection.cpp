#include "server/net/connection.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <vector>

#include "proto/text.h"

namespace mjpegd {
namespace {

using boost::system::error_code;

/// Small, because what follows a line is copied once more on its way to a frame.
constexpr std::size_t kReadAheadBytes = 512;
constexpr int kBacklogBytes = 32 << 10;
constexpr int kMostProbeSeconds = 3600;
constexpr auto kNever = Connection::Clock::time_point::max();

Error socket_error(const error_code& error) {
  return {Error::Code::io, concat("the connection failed: ", error.message())};
}

void set_tcp_option(int descriptor, int option, int value) {
  setsockopt(descriptor, IPPROTO_TCP, option, &value, sizeof value);
}

}  // namespace

struct Connection::Socket : asio::posix::stream_descriptor {
  using basic_stream_descriptor::basic_stream_descriptor;

  /// Makes each wait look at its deadline, and at whether it was stopped.
  void interrupt() {
    if (is_open()) cancel();
  }

  static void discard_until_closed(const std::shared_ptr<Socket>& self,
                                   std::function<void()> gone) {
    self->async_read_some(asio::buffer(self->discarded),
                          [self, gone = std::move(gone)](error_code error, std::size_t) mutable {
                            if (error && error != asio::error::operation_aborted) return gone();
                            discard_until_closed(self, std::move(gone));
                          });
  }

  std::array<char, kReadAheadBytes> discarded{};
};

Connection::Connection(const asio::any_io_executor& executor, int descriptor, std::string peer,
                       std::chrono::seconds idle_timeout)
    : socket_(std::make_shared<Socket>(executor, descriptor)),
      peer_(std::move(peer)),
      idle_timeout_(idle_timeout) {
  socket_->non_blocking(true);
  set_tcp_option(descriptor, TCP_NODELAY, 1);
  // A peer that vanishes while we have nothing to send is found by three probes.
  const int on = 1;
  const int third = std::clamp(static_cast<int>(idle_timeout.count() / 3), 1, kMostProbeSeconds);
  setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  set_tcp_option(descriptor, TCP_KEEPIDLE, third);
  set_tcp_option(descriptor, TCP_KEEPINTVL, third);
  set_tcp_option(descriptor, TCP_KEEPCNT, 3);
}

Connection::~Connection() { close(); }

asio::any_io_executor Connection::executor() const { return socket_->get_executor(); }

Task<Result<std::size_t>> Connection::read(ReadSpace space) {
  if (ahead_.empty()) co_return co_await receive(space, kNever);
  const std::size_t count = fill_space(space, ahead_);
  ahead_.erase(0, count);
  co_return count;
}

Task<Result<std::string_view>> Connection::peek(std::size_t count, Clock::time_point deadline) {
  while (ahead_.size() < count) {
    const Result<std::size_t> came = co_await receive_ahead(deadline);
    if (!came) co_return came.error();
    if (*came == 0) break;
  }
  co_return std::string_view(ahead_);
}

Task<Result<std::string>> Connection::read_line(std::size_t limit, Clock::time_point deadline) {
  while (ahead_.find('\n') == std::string::npos && ahead_.size() < limit) {
    const Result<std::size_t> came = co_await receive_ahead(deadline);
    if (!came) co_return came.error();
    if (*came == 0) break;
  }
  std::string line = ahead_.substr(0, std::min(ahead_.find('\n'), limit - 1) + 1);
  ahead_.erase(0, line.size());
  co_return line;
}

Task<Result<>> Connection::write(std::string_view head, std::span<const std::uint8_t> body,
                                 std::string_view tail) {
  std::array<asio::const_buffer, 3> pieces = {
      asio::buffer(head), asio::buffer(body.data(), body.size()), asio::buffer(tail)};
  while (true) {
    error_code error;
    std::size_t count = socket_->write_some(pieces, error);
    if (error && error != asio::error::would_block) co_return socket_error(error);
    for (asio::const_buffer& piece : pieces) {
      const std::size_t sent = std::min(count, piece.size());
      piece += sent;
      count -= sent;
    }
    if (asio::buffer_size(pieces) == 0) co_return Result<>();
    Result<> writable = co_await wait_writable();
    if (!writable) {
      close();  // Whatever followed would seem part of this.
      co_return writable;
    }
  }
}

/// The low-water mark is set only for the wait: left on, it makes fast peers' writes block too.
Task<Result<>> Connection::wait_for_backlog() {
  const int descriptor = socket_->native_handle();
  int unsent = 0;
  if (ioctl(descriptor, SIOCOUTQNSD, &unsent) != 0 || unsent < kBacklogBytes) co_return Result<>();
  set_tcp_option(descriptor, TCP_NOTSENT_LOWAT, kBacklogBytes);
  Result<> writable = co_await wait_writable();
  set_tcp_option(socket_->native_handle(), TCP_NOTSENT_LOWAT, 0);
  co_return writable;
}

void Connection::on_hangup(std::function<void()> gone) {
  Socket::discard_until_closed(socket_, std::move(gone));
}

Task<> Connection::linger(std::chrono::seconds limit) {
  shutdown(socket_->native_handle(), SHUT_WR);
  stopped_.reset();
  const Clock::time_point deadline = Clock::now() + limit;
  std::vector<std::uint8_t> discarded(std::size_t{64} << 10);
  const ReadSpace space = {discarded, {}};
  while (true) {
    const Result<std::size_t> came = co_await receive(space, deadline);
    if (!came || *came == 0) co_return;
  }
}

void Connection::stop_reading(const Error& reason) {
  stopped_ = reason;
  socket_->interrupt();
}

void Connection::enforce_deadlines(Clock::time_point now) {
  if (now >= std::min(read_deadline_, write_deadline_)) socket_->interrupt();
}

void Connection::close() {
  error_code ignored;
  socket_->close(ignored);  // NOLINT(bugprone-unused-return-value): it is `ignored` again.
}

Task<Result<std::size_t>> Connection::receive(ReadSpace space, Clock::time_point deadline) {
  const std::array buffers = {asio::buffer(space[0].data(), space[0].size()),
                              asio::buffer(space[1].data(), space[1].size())};
  const Clock::time_point idle_deadline = Clock::now() + idle_timeout_;
  while (!stopped_ && Clock::now() < std::min(deadline, idle_deadline)) {
    error_code error;
    read_deadline_ = std::min(deadline, idle_deadline);
    const std::size_t count = co_await socket_->async_read_some(
        buffers, asio::redirect_error(asio::use_awaitable, error));
    read_deadline_ = kNever;
    if (!error || error == asio::error::eof) co_return count;
    if (error != asio::error::operation_aborted) co_return socket_error(error);
  }
  if (stopped_) co_return *stopped_;
  if (deadline < idle_deadline) {
    co_return Error{Error::Code::io, "the opening lines came too slowly: send them at once"};
  }
  co_return Error{Error::Code::io, concat("nothing came for ", idle_timeout_.count(),
                                          " s: keep sending, or raise --idle-timeout")};
}

Task<Result<std::size_t>> Connection::receive_ahead(Clock::time_point deadline) {
  std::array<std::uint8_t, kReadAheadBytes> bytes{};
  const ReadSpace space = {bytes, {}};
  Result<std::size_t> came = co_await receive(space, deadline);
  if (came) ahead_.append(reinterpret_cast<const char*>(bytes.data()), *came);
  co_return came;
}

Task<Result<>> Connection::wait_writable() {
  const Clock::time_point deadline = Clock::now() + idle_timeout_;
  while (Clock::now() < deadline) {
    error_code error;
    write_deadline_ = deadline;
    co_await socket_->async_wait(Socket::wait_write,
                                 asio::redirect_error(asio::use_awaitable, error));
    write_deadline_ = kNever;
    if (!error) co_return Result<>();
    if (error != asio::error::operation_aborted) co_return socket_error(error);
  }
  co_return Error{Error::Code::io, concat("the peer read nothing for ", idle_timeout_.count(),
                                          " s: read while sending, or raise --idle-timeout")};
}

}  // namespace mjpegd
