#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "encoder/packet.h"
#include "proto/address.h"
#include "proto/reply.h"
#include "server/security/tls.h"

namespace mjpegd {

/// The sender's end of `reply=frames`. Its calls block: one thread sends while another receives.
class TcpClient {
 public:
  /// For connecting, and for a server that neither reads nor answers.
  static constexpr std::chrono::seconds kPatience{60};

  /// With a `ca_file`, it speaks TLS; an empty one stands for the system's authorities.
  static Result<std::unique_ptr<TcpClient>> connect(const Address& address,
                                                    const std::optional<std::string>& ca_file);
  ~TcpClient();
  TcpClient(const TcpClient&) = delete;
  TcpClient& operator=(const TcpClient&) = delete;

  Result<> send(std::span<const std::uint8_t> bytes);
  void finish_sending();

  /// The next JPEG, without a stamp, and with only the size of its format; nothing once the server
  /// has said END.
  Result<std::optional<Packet>> receive();

  /// Makes both directions fail, from any thread.
  void abort() const;

 private:
  explicit TcpClient(int descriptor) : descriptor_(descriptor) {}

  Result<std::size_t> receive_some(std::span<std::uint8_t> space);
  Result<std::size_t> retry_tls(const std::function<Result<Transferred>()>& attempt);
  Result<std::string> receive_line();
  Result<std::optional<Packet>> receive_jpeg(const ReplyLine& line);

  int descriptor_;
  std::optional<TlsSession> tls_;
  std::mutex tls_mutex_;
  std::string ahead_;  ///< Received, and not yet used.
  BufferPool buffers_{1};
};

}  // namespace mjpegd
