#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "encoder/base/result.h"

struct ssl_st;
struct ssl_ctx_st;

namespace mjpegd {

/// In place of a fingerprint, it says that no certificate is to be verified.
inline constexpr std::string_view kAnyFingerprint = "any";

/// Gives kAnyFingerprint, or a SHA-256 in lower case and without colons.
Result<std::string> parse_fingerprint(std::string_view text);

/// Tells the user what to type in order to set that fingerprint. It completes "give ...".
using FingerprintAdvice = std::function<std::string(std::string_view fingerprint)>;

/// What one attempt to read or write did, on a socket that does not block.
struct Transferred {
  enum class Wait : std::uint8_t { none, readable, writable };

  std::size_t bytes = 0;   ///< 0 with no `wait` means the end of the input.
  Wait wait = Wait::none;  ///< What to wait for before trying the same again.
};

/// TLS over a socket that does not block. The handshake happens within the first reads or writes.
/// One thread at a time may use it.
class TlsSession {
 public:
  Result<Transferred> read(std::span<std::uint8_t> space);
  Result<Transferred> write(std::span<const std::uint8_t> bytes);

  /// Tells the peer that no more will be written.
  Transferred finish();

 private:
  friend class TlsIdentity;
  friend class TlsTrust;
  struct Verification;

  TlsSession(ssl_ctx_st* context, int descriptor);
  Result<Transferred> outcome(int result, std::size_t bytes);

  std::shared_ptr<Verification> verification_;  ///< Null if the peer is not verified.
  std::shared_ptr<ssl_st> ssl_;
};

/// The certificates that a client believes. Thread-safe.
class TlsTrust {
 public:
  /// Believes the certificates in a PEM file and all that they have signed, or the system's
  /// authorities if `file` is empty. `flag` is how a user names the file. With `advice`, a refusal
  /// offers a fingerprint.
  static Result<TlsTrust> load(const std::string& file, std::string_view flag,
                               FingerprintAdvice advice = {});

  /// Believes only the certificate with that SHA-256, whatever its names, its dates and its signer.
  static TlsTrust pinned(std::string fingerprint, FingerprintAdvice advice);

  /// Takes any certificate, and old versions of TLS too.
  static TlsTrust anyone();

  /// Nothing is sent over the session before the server's certificate has been accepted.
  [[nodiscard]] Result<TlsSession> connect(int descriptor, const std::string& host) const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
  std::string_view flag_;
  std::string fingerprint_;
  FingerprintAdvice advice_;
};

/// A server's certificate and key. Thread-safe.
class TlsIdentity {
 public:
  /// Loads PEM files for all new sessions. After a failure, the old ones stay in use.
  Result<> load(const std::string& certificate_file, const std::string& key_file);

  /// Starts a session. load() must have succeeded.
  [[nodiscard]] TlsSession accept(int descriptor) const;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace mjpegd
