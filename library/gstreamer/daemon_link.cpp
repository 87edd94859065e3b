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

}  // namespace

DaemonLink::DaemonLink(const Daemon& daemon, const std::string& keys, GCancellable* cancellable)
    : cancellable_(cancellable),
      client_(mjpegd_client_create(keys.c_str()), mjpegd_client_destroy) {
  if (!client_) throw LinkError{"out_of_memory", mjpegd_last_error()};
  connect(daemon);
  unsent_ = client_->hello;
  send_unsent();
  while (client_->state == MJPEGD_CLIENT_GREETING) receive(/*wait=*/true);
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
  if (connection == nullptr) fail(error);
  stream_.reset(G_IO_STREAM(connection));
  if (!local)
    g_socket_set_option(g_socket_connection_get_socket(connection), IPPROTO_TCP, TCP_NODELAY, 1,
                        nullptr);
  if (daemon.tls || !daemon.tls_ca.empty()) start_tls(daemon, named.get());
}

void DaemonLink::start_tls(const Daemon& daemon, GSocketConnectable* server) {
  GError* error = nullptr;
  GIOStream* secure = g_tls_client_connection_new(stream_.get(), server, &error);
  if (secure == nullptr) fail(error);
  stream_.reset(secure);
  if (!daemon.tls_ca.empty()) {
    const std::string absolute = std::filesystem::absolute(daemon.tls_ca);
    const Owned<GTlsDatabase> trusted(g_tls_file_database_new(absolute.c_str(), &error));
    if (!trusted) {
      const std::string reason = error->message;
      g_error_free(error);
      throw LinkError{"bad_option", "can't read tls-ca: " + reason};
    }
    g_tls_connection_set_database(G_TLS_CONNECTION(secure), trusted.get());
  }
  if (g_tls_connection_handshake(G_TLS_CONNECTION(secure), cancellable_, &error) == FALSE)
    fail(error);
}

void DaemonLink::write(std::span<const GOutputVector> pieces) {
  receive(/*wait=*/false);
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
  try {
    fail(error);
  } catch (const LinkError&) {
    receive(/*wait=*/false);  // If the daemon gave a reason, that is the better error.
    throw;
  } catch (const Cancelled&) {
    for (const GOutputVector& piece : pieces)
      unsent_.append(static_cast<const char*>(piece.buffer), piece.size);
    unsent_.erase(0, sent);
  }
}

void DaemonLink::send_unsent() {
  const std::string rest = std::exchange(unsent_, "");
  if (!rest.empty()) send(std::array{GOutputVector{rest.data(), rest.size()}});
  if (!unsent_.empty()) throw Cancelled();
}

void DaemonLink::finish() {
  unsent_ += mjpegd_client_end(client_.get());
  send_unsent();
  while (client_->state == MJPEGD_CLIENT_ENDING) receive(/*wait=*/true);
}

void DaemonLink::receive(bool wait) {
  std::array<char, 4096> bytes{};
  GError* error = nullptr;
  const gssize count = g_pollable_stream_read(
      g_io_stream_get_input_stream(stream_.get()), bytes.data(), bytes.size(), wait ? TRUE : FALSE,
      wait ? cancellable_ : nullptr, wait ? &error : nullptr);
  if (count <= 0 && wait) fail(error);
  if (count > 0 && mjpegd_client_receive(client_.get(), bytes.data(), count) != 0)
    throw LinkError{"out_of_memory", mjpegd_last_error()};
  if (client_->state > MJPEGD_CLIENT_ENDED)
    throw LinkError{client_->code, client_->message, client_->state};
}

/// Frees `error`, which is null if the daemon has closed the connection, and throws.
void DaemonLink::fail(GError* error) const {
  const std::string reason = error != nullptr ? error->message : "It closed the connection";
  const bool cancelled = g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED) != FALSE;
  g_clear_error(&error);
  if (cancelled) throw Cancelled();
  throw LinkError{"",
                  "can't publish to " + name_ + ": " + reason +
                      "; is `mjpegd serve` running there, with the same TLS?",
                  MJPEGD_CLIENT_FAILED};
}

}  // namespace mjpegd::gst
