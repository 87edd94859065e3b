#include "server/net/connection.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <vector>

#include "encoder/base/text.h"
#include "server/log/log.h"
#include "server/net/survive.h"

namespace mjpegd {
namespace {

using boost::system::error_code;
using Wait = Transferred::Wait;

/// Small, because what follows a line is copied once more on its way to a frame.
constexpr std::size_t kReadAheadBytes = 512;
constexpr int kBacklogBytes = 32 << 10;
constexpr int kMostProbeSeconds = 3600;
constexpr auto kNever = Connection::Clock::time_point::max();

Error socket_error(const error_code& error) {
  return errors::io("the connection failed: {}", error.message());
}

/// Turns the return value of a read or a write, and errno, into a result.
Result<Transferred> transferred(ssize_t count, Wait if_blocked) {
  if (count >= 0) return Transferred{static_cast<std::size_t>(count)};
  if (errno == EAGAIN || errno == EINTR) return Transferred{0, if_blocked};
  return socket_error({errno, boost::system::system_category()});
}

void remove_prefix(std::span<std::span<const std::uint8_t>> pieces, std::size_t bytes) {
  for (std::span<const std::uint8_t>& piece : pieces) {
    const std::size_t count = std::min(bytes, piece.size());
    piece = piece.subspan(count);
    bytes -= count;
  }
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

  void stop_reading(const Error& reason) {
    stopped = reason;
    interrupt();
  }

  /// Ends the waits, and has the kernel free what it has not sent once the socket is closed.
  void reset() {
    if (!is_open()) return;
    const struct linger at_once = {.l_onoff = 1, .l_linger = 0};
    setsockopt(native_handle(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    shutdown(native_handle(), SHUT_RDWR);
  }

  Task<error_code> ready(Wait wait) {
    error_code error;
    co_await async_wait(wait == Wait::readable ? wait_read : wait_write,
                        asio::redirect_error(asio::use_awaitable, error));
    co_return error;
  }

  std::optional<Error> stopped;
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

Task<Result<bool>> Connection::start_tls(const TlsIdentity& identity, Clock::time_point deadline) {
  constexpr std::uint8_t kHandshakeRecord = 0x16;
  std::uint8_t first = 0;
  while (true) {
    const Result<Transferred> came =
        transferred(recv(socket_->native_handle(), &first, 1, MSG_PEEK), Wait::readable);
    if (!came) co_return came.error();
    if (came->wait == Wait::none) break;
    CO_TRY(co_await wait_to_receive(came->wait, deadline));
  }
  if (first == kHandshakeRecord) tls_ = identity.accept(socket_->native_handle());
  co_return tls_.has_value();
}

Result<> Connection::open_tls(const TlsTrust& trust, const std::string& host) {
  tls_ = TRY(trust.connect(socket_->native_handle(), host));
  return {};
}

Task<Result<std::size_t>> Connection::read(ReadSpace space, Clock::time_point deadline) {
  if (ahead_.empty()) co_return co_await receive(space, deadline);
  const std::size_t count = fill_space(space, ahead_);
  skip(count);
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
  skip(line.size());
  co_return line;
}

Task<Result<>> Connection::write(std::string_view head, std::span<const std::uint8_t> body,
                                 std::string_view tail) {
  return send({bytes_of(head), body, bytes_of(tail)}, nullptr, nullptr);
}

Task<Result<>> Connection::write_to_viewer(std::string_view head, Packet& packet,
                                           std::string_view tail, UnreadPackets& unread) {
  return send({bytes_of(head), packet.bytes, bytes_of(tail)}, std::move(packet.buffer), &unread);
}

/// If there is a `buffer`, it is left with `unread` during each wait.
Task<Result<>> Connection::send(Pieces pieces, std::shared_ptr<const Buffer> buffer,
                                UnreadPackets* unread) {
  const Clock::time_point began = Clock::now();
  Result<> going;
  while (going && !std::ranges::all_of(pieces, std::ranges::empty)) {
    const Result<Transferred> sent = try_send(pieces);
    if (!sent) {
      going = sent.error();
    } else if (sent->wait == Wait::none) {
      remove_prefix(pieces, sent->bytes);
    } else if (!buffer) {
      going = co_await wait_to_send(sent->wait);
    } else {
      UnreadPackets::Deposit deposit(*unread, std::exchange(buffer, nullptr), began, cutter());
      going = co_await wait_to_send(sent->wait);
      buffer = deposit.withdraw();
      if (buffer) continue;
      going = errors::out_of_memory(
          "it was cut, since memory was short and it held the oldest unread frame: read faster, or "
          "raise --max-memory");
      log::refusal("viewer {}: {}", peer_, going.error().message);
    }
  }
  if (!going) close();  // Whatever followed would seem part of this.
  co_return going;
}

Task<Result<>> Connection::finish_writing() {
  while (tls_ && tls_->finish().wait != Wait::none) {
    CO_TRY(co_await wait_to_send(Wait::writable));
  }
  shutdown(socket_->native_handle(), SHUT_WR);
  co_return Result<>();
}

bool Connection::backlogged() const {
  int unsent = 0;
  return ioctl(socket_->native_handle(), SIOCOUTQNSD, &unsent) == 0 && unsent >= kBacklogBytes;
}

std::size_t Connection::queued_bytes() const {
  int queued = 0;
  ioctl(socket_->native_handle(), SIOCOUTQ, &queued);
  return static_cast<std::size_t>(queued);
}

std::chrono::microseconds Connection::round_trip() const {
  tcp_info info{};
  socklen_t length = sizeof info;
  getsockopt(socket_->native_handle(), IPPROTO_TCP, TCP_INFO, &info, &length);
  return std::chrono::microseconds(info.tcpi_rtt);
}

/// The low-water mark is set only for the wait: left on, it makes fast peers' writes block too.
Task<Result<>> Connection::wait_for_backlog() {
  set_tcp_option(socket_->native_handle(), TCP_NOTSENT_LOWAT, kBacklogBytes);
  Result<> writable = co_await wait_to_send(Wait::writable);
  set_tcp_option(socket_->native_handle(), TCP_NOTSENT_LOWAT, 0);
  co_return writable;
}

Task<> Connection::linger(std::chrono::seconds limit) {
  if (const Result<> finished = co_await finish_writing(); !finished) co_return;
  tls_.reset();
  socket_->stopped.reset();
  const Clock::time_point deadline = Clock::now() + limit;
  std::vector<std::uint8_t> discarded(std::size_t{64} << 10);
  const ReadSpace space = {discarded, {}};
  while (Clock::now() < deadline) {
    const Result<std::size_t> came = co_await receive(space, deadline);
    if (!came || *came == 0) co_return;
  }
}

void Connection::allow_pause(bool allowed) {
  if (std::exchange(pause_allowed_, allowed) == allowed) return;
  pause_ended_ = Clock::now();
  socket_->interrupt();
}

void Connection::stop_reading(const Error& reason) { socket_->stop_reading(reason); }

std::function<void(const Error&)> Connection::stopper() const {
  return [own = executor(), weak = std::weak_ptr(socket_)](const Error& reason) {
    asio::post(own, [weak, reason] {
      if (const auto socket = weak.lock()) socket->stop_reading(reason);
    });
  };
}

/// Gives a function that resets the connection from any thread. If there is no memory for that, the
/// idle limit ends the connection instead.
std::function<void()> Connection::cutter() const {
  const auto cut = [weak = std::weak_ptr(socket_)] {
    if (const auto socket = weak.lock()) socket->reset();
  };
  return [own = executor(), cut] { survive([&] { asio::post(own, cut); }); };
}

void Connection::enforce_deadlines(Clock::time_point now) {
  if (now >= std::min(read_deadline_, write_deadline_)) socket_->interrupt();
  if (const Result<> permitted = permit_ ? permit_() : Result<>(); !permitted) {
    stop_reading(permitted.error());
    permit_ = nullptr;
  }
}

void Connection::close() {
  tls_.reset();  // It knows the descriptor's number, which another connection may get.
  error_code ignored;
  socket_->close(ignored);
}

Task<Result<std::size_t>> Connection::receive(ReadSpace space, Clock::time_point deadline) {
  // A peer that always has more to give must not keep the thread to itself.
  co_await asio::post(socket_->get_executor(), asio::use_awaitable);
  while (!socket_->stopped) {
    const Result<Transferred> came = try_receive(space);
    if (!came) co_return came.error();
    if (came->wait == Wait::none) co_return came->bytes;
    CO_TRY(co_await wait_to_receive(came->wait, deadline));
  }
  co_return *socket_->stopped;
}

Task<Result<std::size_t>> Connection::receive_ahead(Clock::time_point deadline) {
  std::array<std::uint8_t, kReadAheadBytes> bytes{};
  const ReadSpace space = {bytes, {}};
  Result<std::size_t> came = co_await receive(space, deadline);
  if (came) ahead_.append(reinterpret_cast<const char*>(bytes.data()), *came);
  co_return came;
}

Result<Transferred> Connection::try_receive(const ReadSpace& space) {
  if (tls_) return tls_->read(space[space[0].empty() ? 1 : 0]);
  const std::array parts = {iovec{space[0].data(), space[0].size()},
                            iovec{space[1].data(), space[1].size()}};
  return transferred(readv(socket_->native_handle(), parts.data(), parts.size()), Wait::readable);
}

Result<Transferred> Connection::try_send(const Pieces& pieces) {
  if (tls_) return tls_->write(*std::ranges::find_if_not(pieces, std::ranges::empty));
  std::array<iovec, 3> parts{};
  std::ranges::transform(pieces, parts.begin(), [](std::span<const std::uint8_t> piece) {
    return iovec{const_cast<std::uint8_t*>(piece.data()), piece.size()};
  });
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  return transferred(sendmsg(socket_->native_handle(), &message, MSG_NOSIGNAL), Wait::writable);
}

Task<Result<>> Connection::wait_to_receive(Wait wait, Clock::time_point deadline) {
  const auto idle_deadline = [this, began = Clock::now()] {
    return listening_only_ || pause_allowed_ ? kNever
                                             : std::max(began, pause_ended_) + idle_timeout_;
  };
  while (!socket_->stopped && Clock::now() < std::min(deadline, idle_deadline())) {
    read_deadline_ = std::min(deadline, idle_deadline());
    const error_code error = co_await socket_->ready(wait);
    read_deadline_ = kNever;
    if (!error) co_return Result<>();
    if (error != asio::error::operation_aborted) co_return socket_error(error);
  }
  if (socket_->stopped) co_return *socket_->stopped;
  if (deadline < idle_deadline())
    co_return errors::io("the opening lines came too slowly: send them at once");
  co_return errors::io("nothing came for {} s: keep sending, or raise --idle-timeout",
                       idle_timeout_.count());
}

Task<Result<>> Connection::wait_to_send(Wait wait) {
  ++waits_to_send_;
  const Clock::time_point deadline = Clock::now() + idle_timeout_;
  while (Clock::now() < deadline) {
    write_deadline_ = deadline;
    const error_code error = co_await socket_->ready(wait);
    write_deadline_ = kNever;
    if (!error) co_return Result<>();
    if (error != asio::error::operation_aborted) co_return socket_error(error);
  }
  co_return errors::io(
      "the peer read nothing for {} s: read while sending, or raise --idle-timeout",
      idle_timeout_.count());
}

}  // namespace mjpegd
