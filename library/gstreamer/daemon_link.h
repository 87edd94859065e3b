#pragma once

#include <gio/gio.h>

#include <memory>
#include <span>
#include <string>

#include "library/mjpegd.h"

namespace mjpegd::gst {

struct Unref {
  void operator()(gpointer object) const { g_object_unref(object); }
};
template <class T>
using Owned = std::unique_ptr<T, Unref>;

struct Daemon {
  std::string host;  ///< A name, an address, or unix:PATH.
  int port;
  bool tls;
  std::string tls_ca;  ///< A file of the certificates to trust, in place of the system's.
};

struct LinkError {
  std::string code;  ///< The daemon's word for the error. It is empty if the socket has failed.
  std::string message;
  mjpegd_client_state state = MJPEGD_CLIENT_REFUSED;  ///< It says when to connect again.
};

/// Thrown when the pipeline pauses or flushes during a wait.
struct Cancelled {};

/// The socket around the library's client, for one thread at a time. It throws LinkError and
/// Cancelled.
class DaemonLink {
 public:
  /// A daemon that neither reads nor answers for so long has failed.
  static constexpr int kPatienceSeconds = 10;

  /// Returns once the daemon has accepted the hello. `cancellable` must outlive it.
  DaemonLink(const Daemon& daemon, const std::string& keys, GCancellable* cancellable);

  /// If it is cancelled half-way, it keeps the rest for the next call, so that no frame is cut. It
  /// throws Cancelled only if it has sent none of the pieces, and the link is then still good.
  void write(std::span<const GOutputVector> pieces);

  /// Returns once the daemon has all the frames, and has freed the stream's name.
  void finish();

 private:
  void connect(const Daemon& daemon);
  void start_tls(const Daemon& daemon, GSocketConnectable* server);
  /// Leaves in `unsent_` what a cancellation keeps it from sending.
  void send(std::span<const GOutputVector> pieces);
  void send_unsent();
  /// Gives the client what the daemon has sent, and throws if that was an error.
  void receive(bool wait);
  [[noreturn]] void fail(GError* error) const;

  GCancellable* cancellable_;
  std::string name_;
  Owned<GIOStream> stream_;
  std::unique_ptr<mjpegd_client, void (*)(mjpegd_client*)> client_;
  std::string unsent_;
};

}  // namespace mjpegd::gst
