#pragma once

#include <gio/gio.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace mjpegd::gst {

struct Unref {
  void operator()(gpointer object) const { g_object_unref(object); }
};
template <class T>
using Owned = std::unique_ptr<T, Unref>;

struct Daemon {
  std::string host = "127.0.0.1";  ///< Or unix:PATH.
  int port = 9000;
  bool tls = false;
  std::string tls_ca;  ///< A file of the certificates to trust, in place of the system's.
};

/// Its message is the daemon's own, if that gave one.
class LinkError : public std::runtime_error {
 public:
  LinkError(std::string word, const std::string& message)
      : std::runtime_error(message), code(std::move(word)) {}

  std::string code;  ///< Of the daemon's ERROR line. Empty if there was none.

  static constexpr const char* kCancelled = "cancelled";

  [[nodiscard]] bool may_pass() const {
    return code.empty() || code == "io" || code == "unavailable" || code == "out_of_memory";
  }
};

/// A producer's connection with `reply=status`. For one thread at a time. All of it throws
/// LinkError.
class DaemonLink {
 public:
  /// A daemon that neither reads nor answers for so long has failed.
  static constexpr int kPatienceSeconds = 10;

  /// Returns once the daemon has accepted the hello. `cancellable` must outlive it.
  DaemonLink(const Daemon& daemon, const std::string& keys, GCancellable* cancellable);

  /// If it is cancelled half-way, it keeps the rest for the next call, so that no frame is cut. It
  /// throws for a cancellation only if it has begun nothing, and the link is then still good.
  void write(std::span<const GOutputVector> pieces);

  /// Returns once the daemon has all the frames, and has freed the stream's name.
  void finish();

 private:
  void connect(const Daemon& daemon);
  void start_tls(const Daemon& daemon, GSocketConnectable* server);
  /// Leaves in `unsent_` what a cancellation keeps it from sending.
  void send(std::span<const GOutputVector> pieces);
  void send_unsent();
  /// Whether a line has begun to come. It does not wait.
  bool has_spoken();
  /// Reads a line, which must start with that word.
  void expect(const std::string& word);
  [[nodiscard]] LinkError failure(GError* error) const;

  GCancellable* cancellable_;
  std::string name_;
  Owned<GIOStream> stream_;
  std::string line_;  ///< As far as it has been read.
  std::string unsent_;
  bool accepted_ = false;
  bool ending_ = false;
};

}  // namespace mjpegd::gst
