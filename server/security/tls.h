#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "encoder/result.h"

struct ssl_st;
struct ssl_ctx_st;

namespace mjpegd {

/// What one attempt to read or write did, on a socket that does not block.
struct Transferred {
  enum class Wait : std::uint8_t { none, readable, writable };

  std::size_t bytes = 0;   ///< None with no wait is the end of the input.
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
  TlsSession(ssl_ctx_st* context, int descriptor);
  Result<Transferred> outcome(int result, std::size_t bytes);

  std::shared_ptr<ssl_st> ssl_;
  std::string_view authorities_flag_;
};

/// The authorities that a client believes. Thread-safe.
class TlsTrust {
 public:
  /// Those in a PEM file, or the system's if `file` is empty. `flag` is how a user names the file.
  static Result<TlsTrust> load(const std::string& file, std::string_view flag);

  /// Takes any certificate, so it is only for a question that holds no secret.
  static TlsTrust anyone();

  /// The server's certificate must be for `host`.
  [[nodiscard]] Result<TlsSession> connect(int descriptor, const std::string& host) const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
  std::string_view flag_;
};

/// A server's certificate and key. Thread-safe.
class TlsIdentity {
 public:
  /// PEM files. New sessions take them; on a failure, the old ones stay.
  Result<> load(const std::string& certificate_file, const std::string& key_file);

  /// Only after a load().
  [[nodiscard]] TlsSession accept(int descriptor) const;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace mjpegd
