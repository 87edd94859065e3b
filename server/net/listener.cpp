#include "server/net/listener.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cstring>

#include "server/log/errors.h"

namespace mjpegd {
namespace {

using asio::ip::tcp;

tcp::endpoint as_tcp(const asio::generic::stream_protocol::endpoint& any) {
  tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), any.data(), std::min(any.size(), endpoint.capacity()));
  return endpoint;
}

Address address_of(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

/// A socket on [::] shows its IPv4 peers as mapped addresses.
bool is_loopback(const asio::ip::address& address) {
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address.is_loopback();
  return asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).is_loopback();
}

/// The inode of the socket at that path, or 0 if there is none.
ino_t socket_file(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

/// It does not wait, so a listener that is busy or frozen counts as alive.
bool refuses_connections(const asio::local::stream_protocol::endpoint& endpoint) {
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool refused =
      connect(probe, endpoint.data(), endpoint.size()) != 0 && errno == ECONNREFUSED;
  close(probe);
  return refused;
}

std::string process_behind(int descriptor) {
  ucred peer{};
  socklen_t length = sizeof peer;
  getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return fmt::format("process {} of user {}", peer.pid, peer.uid);
}

}  // namespace

Listener::Listener(const asio::any_io_executor& executor, const Address& address)
    : address_(address), acceptor_(executor) {
  address.path.empty() ? bind_tcp() : bind_unix();
  acceptor_.listen();
}

void Listener::bind_tcp() {
  const tcp::endpoint wanted = tcp::resolver(acceptor_.get_executor())
                                   .resolve(address_.host, std::to_string(address_.port))
                                   .begin()
                                   ->endpoint();
  acceptor_.open(wanted.protocol());
  acceptor_.set_option(asio::socket_base::reuse_address(true));
  acceptor_.bind(wanted);
  const tcp::endpoint bound = as_tcp(acceptor_.local_endpoint());
  address_ = address_of(bound);
  local_ = is_loopback(bound.address());
}

void Listener::bind_unix() {
  const asio::local::stream_protocol::endpoint endpoint(address_.path);
  if (socket_file(address_.path) != 0 && refuses_connections(endpoint))
    unlink(address_.path.c_str());
  acceptor_.open(endpoint.protocol());
  acceptor_.bind(endpoint);
  file_ = socket_file(address_.path);
  // Nobody can connect before it listens, so the mode is in time.
  if (chmod(address_.path.c_str(), address_.mode) != 0)
    throw boost::system::system_error(errno, boost::system::system_category());
}

Task<Result<Listener::Arrival>> Listener::accept() {
  boost::system::error_code error;
  Sockets::socket socket(acceptor_.get_executor());
  Sockets::endpoint peer;
  co_await acceptor_.async_accept(socket, peer, asio::redirect_error(asio::use_awaitable, error));
  if (error) co_return errors::io(error.message());
  std::string name = address_.path.empty() ? to_string(address_of(as_tcp(peer)))
                                           : process_behind(socket.native_handle());
  const bool on_this_machine = !address_.path.empty() || is_loopback(as_tcp(peer).address());
  co_return Arrival{socket.release(), std::move(name), on_this_machine};
}

void Listener::close() noexcept {
  // Somebody may have removed the file, and another daemon may have its name by now.
  if (is_open() && file_ != 0 && socket_file(address_.path) == file_) unlink(address_.path.c_str());
  boost::system::error_code ignored;
  acceptor_.close(ignored);
}

}  // namespace mjpegd
