#include "server/tcp/client.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fmt/core.h>
#include <array>
#include <cerrno>
#include <system_error>

#include "proto/frame_reader.h"
#include "proto/reply.h"

namespace mjpegd {
namespace {

Error system_failure(std::string_view what) {
  const int number = errno == EAGAIN || errno == EINPROGRESS ? ETIMEDOUT : errno;
  return {Error::Code::io, fmt::format("{}: {}", what, std::generic_category().message(number))};
}

void configure_socket(int descriptor) {
  const int on = 1;
  const timeval patience{.tv_sec = TcpClient::kPatience.count()};
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

}  // namespace

Result<std::unique_ptr<TcpClient>> TcpClient::connect(const Address& address,
                                                      const std::optional<std::string>& ca_file) {
  const std::string what = fmt::format("can't connect to {}", to_string(address));
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int result =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (result != 0) return Error{Error::Code::io, fmt::format("{}: {}", what, gai_strerror(result))};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> candidates(found, freeaddrinfo);

  Error failure{};
  for (const addrinfo* candidate = found; candidate != nullptr; candidate = candidate->ai_next) {
    std::unique_ptr<TcpClient> client(new TcpClient(socket(candidate->ai_family, SOCK_STREAM, 0)));
    configure_socket(client->descriptor_);
    if (::connect(client->descriptor_, candidate->ai_addr, candidate->ai_addrlen) != 0) {
      failure = system_failure(what);
      continue;
    }
    if (!ca_file) return client;
    const Result<TlsTrust> trust = TlsTrust::load(*ca_file, "--tls-ca");
    Result<TlsSession> session =
        trust ? trust->connect(client->descriptor_, address.host) : trust.error();
    if (!session) return session.error();
    fcntl(client->descriptor_, F_SETFL, O_NONBLOCK);
    client->tls_ = std::move(*session);
    return client;
  }
  failure.message += "; is `mjpegd serve` running there, and is that its --tcp port?";
  return failure;
}

TcpClient::~TcpClient() {
  if (descriptor_ >= 0) close(descriptor_);
}

Result<> TcpClient::send(std::span<const std::uint8_t> bytes) {
  while (tls_ && !bytes.empty()) {
    const Result<std::size_t> count = retry_tls([&] { return tls_->write(bytes); });
    if (!count) return count.error();
    bytes = bytes.subspan(*count);
  }
  while (!bytes.empty()) {
    const ssize_t count = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return system_failure("can't send to the server");
    if (count > 0) bytes = bytes.subspan(count);
  }
  return {};
}

void TcpClient::finish_sending() {
  if (tls_)
    std::ignore = retry_tls([&] { return tls_->finish(); });  // The receiver will hear of it.
  shutdown(descriptor_, SHUT_WR);
}

/// The two directions share the session, so neither may hold it while it waits.
Result<std::size_t> TcpClient::retry_tls(const std::function<Result<Transferred>()>& attempt) {
  while (true) {
    std::unique_lock lock(tls_mutex_);
    const Result<Transferred> done = attempt();
    lock.unlock();
    if (!done) return done.error();
    if (done->wait == Transferred::Wait::none) return done->bytes;
    pollfd request{descriptor_, static_cast<short>(
                                    done->wait == Transferred::Wait::readable ? POLLIN : POLLOUT)};
    if (poll(&request, 1, static_cast<int>(kPatience / std::chrono::milliseconds(1))) == 0) {
      return Error{Error::Code::io,
                   fmt::format("the server has done nothing for {} s", kPatience.count())};
    }
  }
}

void TcpClient::abort() const { shutdown(descriptor_, SHUT_RDWR); }

Result<std::optional<Packet>> TcpClient::receive() {
  while (true) {
    const Result<std::string> text = receive_line();
    if (!text) return text.error();
    const Result<ReplyLine> line = parse_reply_line(*text);
    if (!line) return line.error();
    if (line->kind == ReplyLine::Kind::frame) return receive_jpeg(*line);
    if (line->kind == ReplyLine::Kind::end) return std::optional<Packet>();
  }
}

Result<std::size_t> TcpClient::receive_some(std::span<std::uint8_t> space) {
  const Error closed{Error::Code::io, "the server closed before its reply was complete"};
  if (tls_) {
    const Result<std::size_t> count = retry_tls([&] { return tls_->read(space); });
    return count && *count == 0 ? closed : count;
  }
  while (true) {
    const ssize_t count = recv(descriptor_, space.data(), space.size(), 0);
    if (count > 0) return static_cast<std::size_t>(count);
    if (count == 0) return closed;
    if (errno != EINTR) return system_failure("can't receive from the server");
  }
}

Result<std::string> TcpClient::receive_line() {
  while (ahead_.find('\n') == std::string::npos && ahead_.size() < kMaxReplyLine) {
    std::array<std::uint8_t, 256> bytes{};
    const Result<std::size_t> count = receive_some(bytes);
    if (!count) return count.error();
    ahead_.append(reinterpret_cast<const char*>(bytes.data()), *count);
  }
  std::string line = ahead_.substr(0, ahead_.find('\n'));
  ahead_.erase(0, line.size() + 1);
  return line;
}

Result<std::optional<Packet>> TcpClient::receive_jpeg(const ReplyLine& line) {
  const std::size_t size = line.bytes;
  const std::shared_ptr<Buffer> buffer = buffers_.acquire(size);
  if (!buffer)
    return Error{Error::Code::out_of_memory, fmt::format("no memory for a JPEG of {} bytes", size)};
  const std::span jpeg(buffer->data(), size);
  std::size_t filled = fill_space({jpeg, {}}, ahead_);
  ahead_.erase(0, filled);
  while (filled < size) {
    const Result<std::size_t> count = receive_some(jpeg.subspan(filled));
    if (!count) return count.error();
    filled += *count;
  }
  return std::optional(Packet{.bytes = jpeg,
                              .buffer = buffer,
                              .format = {.width = line.size.width, .height = line.size.height},
                              .codec = line.codec});
}

}  // namespace mjpegd
