#include "library/gstreamer/daemon_link.h"

#include <gio/gunixsocketaddress.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <filesystem>
#include <utility>
#include <vector>

namespace mjpegd::gst {
namespace {

constexpr std::string_view kUnixPrefix = "unix:";
constexpr std::string_view kErrorPrefix = "ERROR code=";
constexpr std::size_t kMaxLine = 4096;

}  // namespace

DaemonLink::DaemonLink(const Daemon& daemon, const std::string& keys, GCancellable* cancellable)
    : cancellable_(cancellable) {
  connect(daemon);
  const std::string hello = "MJPEGD/1 " + keys + " reply=status markers=on\n";
  write(std::array{GOutputVector{hello.data(), hello.size()}});
  expect("OK");
  accepted_ = true;
}

void DaemonLink::connect(const Daemon& daemon) {
  const bool local = daemon.host.starts_with(kUnixPrefix);
  name_ = local ? daemon.host : daemon.host + ":" + std::to_string(daemon.port);
  const Owned<GSocketConnectable> named(
      g_network_address_new(local ? "localhost" : daemon.host.c_str(), daemon.port));
  const Owned<GSocketAddress> path(
      local ? g_unix_socket_address_new(&daemon.host[kUnixPrefix.size()]) : nullptr);
  const Owned<GSocketClient> client(g_socket_client_new());
  g_socket_client_set_timeout(client.get(), kPatienceSeconds);
  g_socket_client_set_enable_proxy(client.get(), FALSE);
  GError* error = nullptr;
  GSocketConnection* connection = g_socket_client_connect(
      client.get(), local ? G_SOCKET_CONNECTABLE(path.get()) : named.get(), cancellable_, &error);
  if (connection == nullptr) throw failure(error);
  stream_.reset(G_IO_STREAM(connection));
  if (!local)
    g_socket_set_option(g_socket_connection_get_socket(connection), IPPROTO_TCP, TCP_NODELAY, 1,
                        nullptr);
  if (daemon.tls || !daemon.tls_ca.empty()) start_tls(daemon, named.get());
}

void DaemonLink::start_tls(const Daemon& daemon, GSocketConnectable* server) {
  GError* error = nullptr;
  GIOStream* secure = g_tls_client_connection_new(stream_.get(), server, &error);
  if (secure == nullptr) throw failure(error);
  stream_.reset(secure);
  if (!daemon.tls_ca.empty()) {
    const std::string absolute = std::filesystem::absolute(daemon.tls_ca);
    const Owned<GTlsDatabase> trusted(g_tls_file_database_new(absolute.c_str(), &error));
    if (!trusted) {
      const std::string reason = error->message;
      g_error_free(error);
      throw LinkError("bad_option", "can't read tls-ca: " + reason);
    }
    g_tls_connection_set_database(G_TLS_CONNECTION(secure), trusted.get());
  }
  if (g_tls_connection_handshake(G_TLS_CONNECTION(secure), cancellable_, &error) == FALSE)
    throw failure(error);
}

void DaemonLink::write(std::span<const GOutputVector> pieces) {
  // After its OK, the daemon speaks only to say why it has stopped taking frames.
  if (accepted_ && has_spoken()) expect("END");
  send_unsent();
  send(pieces);
}

void DaemonLink::send(std::span<const GOutputVector> pieces) {
  std::vector<GOutputVector> left(pieces.begin(), pieces.end());
  GError* error = nullptr;
  gsize sent = 0;
  if (g_output_stream_writev_all(g_io_stream_get_output_stream(stream_.get()), left.data(),
                                 left.size(), &sent, cancellable_, &error) != FALSE)
    return;
  const LinkError broken = failure(error);
  if (broken.code != LinkError::kCancelled) {
    if (has_spoken()) expect("END");
    throw LinkError(broken);
  }
  for (const GOutputVector& piece : pieces)
    unsent_.append(static_cast<const char*>(piece.buffer), piece.size);
  unsent_.erase(0, sent);
}

void DaemonLink::send_unsent() {
  const std::string rest = std::exchange(unsent_, "");
  if (!rest.empty()) send(std::array{GOutputVector{rest.data(), rest.size()}});
  if (!unsent_.empty()) throw LinkError(LinkError::kCancelled, "");
}

void DaemonLink::finish() {
  constexpr std::string_view kEnd = "END\n";
  if (!std::exchange(ending_, true)) unsent_ += kEnd;
  send_unsent();
  expect("END");
}

bool DaemonLink::has_spoken() {
  char next = 0;
  auto* input = G_POLLABLE_INPUT_STREAM(g_io_stream_get_input_stream(stream_.get()));
  if (g_pollable_input_stream_read_nonblocking(input, &next, 1, nullptr, nullptr) == 1)
    line_ += next;
  return !line_.empty();
}

void DaemonLink::expect(const std::string& word) {
  while (!line_.ends_with('\n') && line_.size() < kMaxLine) {
    char next = 0;
    GError* error = nullptr;
    if (g_input_stream_read(g_io_stream_get_input_stream(stream_.get()), &next, 1, cancellable_,
                            &error) != 1)
      throw failure(error);
    line_ += next;
  }
  std::string line = std::exchange(line_, "");
  line.pop_back();
  if (line.starts_with(word)) return;
  const std::size_t blank = line.find(' ', kErrorPrefix.size());
  if (!line.starts_with(kErrorPrefix) || blank == std::string::npos)
    throw LinkError("",
                    "what answers at " + name_ + " is not mjpegd's TCP port: check host and port");
  throw LinkError(line.substr(kErrorPrefix.size(), blank - kErrorPrefix.size()),
                  line.substr(blank + 1));
}

/// It takes the error over, which is null if the daemon has just closed the connection.
LinkError DaemonLink::failure(GError* error) const {
  const std::string reason = error != nullptr ? error->message : "It closed the connection";
  const bool cancelled = g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED) != FALSE;
  g_clear_error(&error);
  return {cancelled ? LinkError::kCancelled : "",
          "can't publish to " + name_ + ": " + reason +
              "; is `mjpegd serve` running there, with the same TLS?"};
}

}  // namespace mjpegd::gst
