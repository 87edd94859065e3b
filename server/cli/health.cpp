#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fmt/core.h>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <system_error>

#include "server/cli/commands.h"
#include "server/security/tls.h"

namespace mjpegd {
namespace {

constexpr std::chrono::seconds kProbePatience{3};

/// One request, on a socket that does not block, so that one deadline covers it all.
class HealthProbe {
 public:
  using Clock = std::chrono::steady_clock;

  HealthProbe(const addrinfo& peer, Clock::time_point deadline)
      : peer_(peer),
        deadline_(deadline),
        descriptor_(socket(peer.ai_family, SOCK_STREAM | SOCK_NONBLOCK, 0)) {}
  ~HealthProbe() { close(descriptor_); }
  HealthProbe(const HealthProbe&) = delete;
  HealthProbe& operator=(const HealthProbe&) = delete;

  /// The first line of the answer.
  Result<std::string> ask(std::string_view request, bool tls) {
    if (const Result<> connected = connect(); !connected) return connected.error();
    if (tls) tls_ = TlsSession::for_probe(descriptor_);
    for (auto rest = bytes_of(request); !rest.empty();) {
      const Result<std::size_t> count = retry([&] { return write(rest); });
      if (!count) return count.error();
      rest = rest.subspan(*count);
    }
    std::array<std::uint8_t, 128> space{};
    std::string answer;
    while (answer.find('\r') == std::string::npos && answer.size() < space.size()) {
      const Result<std::size_t> count = retry([&] { return read(space); });
      if (!count) return count.error();
      answer.append(space.begin(), space.begin() + *count);
    }
    return answer.substr(0, answer.find('\r'));
  }

 private:
  using Wait = Transferred::Wait;

  static Error failure(int number) {
    return {Error::Code::io, std::generic_category().message(number)};
  }

  static Result<Transferred> outcome(ssize_t count, Wait wait) {
    if (count >= 0) return Transferred{static_cast<std::size_t>(count)};
    if (errno == EAGAIN) return Transferred{0, wait};
    return failure(errno);
  }

  Result<> connect() {
    if (descriptor_ < 0 ||
        (::connect(descriptor_, peer_.ai_addr, peer_.ai_addrlen) != 0 && errno != EINPROGRESS))
      return failure(errno);
    if (Result<> ready = await(Wait::writable); !ready) return ready;
    int number = 0;
    socklen_t length = sizeof number;
    getsockopt(descriptor_, SOL_SOCKET, SO_ERROR, &number, &length);
    return number == 0 ? Result<>() : failure(number);
  }

  Result<Transferred> write(std::span<const std::uint8_t> bytes) {
    if (tls_) return tls_->write(bytes);
    return outcome(send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL), Wait::writable);
  }

  Result<Transferred> read(std::span<std::uint8_t> space) {
    if (tls_) return tls_->read(space);
    return outcome(recv(descriptor_, space.data(), space.size(), 0), Wait::readable);
  }

  template <class Attempt>
  Result<std::size_t> retry(const Attempt& attempt) {
    while (true) {
      const Result<Transferred> done = attempt();
      if (!done) return done.error();
      if (done->bytes > 0) return done->bytes;
      if (done->wait == Wait::none) return Error{Error::Code::io, "it closed without an answer"};
      if (const Result<> ready = await(done->wait); !ready) return ready.error();
    }
  }

  [[nodiscard]] Result<> await(Wait wait) const {
    const auto left = static_cast<int>((deadline_ - Clock::now()) / std::chrono::milliseconds(1));
    pollfd request{descriptor_, static_cast<short>(wait == Wait::readable ? POLLIN : POLLOUT)};
    if (left > 0 && poll(&request, 1, left) != 0) return {};
    return Error{Error::Code::io, fmt::format("no answer in {} s", kProbePatience.count())};
  }

  const addrinfo& peer_;
  Clock::time_point deadline_;
  int descriptor_;
  std::optional<TlsSession> tls_;
};

/// A daemon that listens everywhere is asked on loopback.
Address reachable(Address address) {
  if (address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (address.host == "::") address.host = "::1";
  return address;
}

Result<std::string> ask_healthz(const Address& address, bool tls) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int result =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (result != 0) return Error{Error::Code::io, gai_strerror(result)};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> peers(found, freeaddrinfo);

  const std::string request = fmt::format(
      "GET /healthz HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n", to_string(address));
  const auto deadline = HealthProbe::Clock::now() + kProbePatience;
  for (const addrinfo* peer = found;; peer = peer->ai_next) {
    Result<std::string> answer = HealthProbe(*peer, deadline).ask(request, tls);
    if (answer || peer->ai_next == nullptr) return answer;
  }
}

}  // namespace

Result<> run(const HealthCommand& command) {
  const Address address = reachable(command.http);
  const std::string url =
      fmt::format("{}{}/healthz", command.tls ? "https://" : "http://", to_string(address));
  const Result<std::string> answer = ask_healthz(address, command.tls);
  if (!answer) {
    return Error{
        Error::Code::io,
        fmt::format(
            "can't ask {}: {}; is `mjpegd serve` running, with the same --http and --tls-cert?",
            url, answer.error().message)};
  }
  if (!answer->starts_with("HTTP/1.1 200 ")) {
    return Error{Error::Code::unavailable,
                 fmt::format("{} answers {}: check --http and --tls-cert, and see the daemon's log",
                             url, quote(*answer))};
  }
  std::puts("healthy");
  return {};
}

}  // namespace mjpegd
