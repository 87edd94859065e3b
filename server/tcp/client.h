#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "encoder/packet.h"
#include "proto/address.h"

namespace mjpegd {

/// The sender's end of `reply=frames`. Its calls block: one thread sends while another receives.
class TcpClient {
 public:
  /// For connecting, and for a server that neither reads nor answers.
  static constexpr std::chrono::seconds kPatience{60};

  static Result<std::unique_ptr<TcpClient>> connect(const Address& address);
  ~TcpClient();
  TcpClient(const TcpClient&) = delete;
  TcpClient& operator=(const TcpClient&) = delete;

  Result<> send(std::span<const std::uint8_t> bytes) const;
  void finish_sending() const;

  /// The next JPEG, without a stamp; nothing once the server has said END.
  Result<std::optional<Packet>> receive();

  /// Makes both directions fail, from any thread.
  void abort() const;

 private:
  explicit TcpClient(int descriptor) : descriptor_(descriptor) {}

  Result<std::size_t> receive_some(std::span<std::uint8_t> space) const;
  Result<std::string> receive_line();
  Result<std::optional<Packet>> receive_jpeg(std::size_t size);

  int descriptor_;
  std::string ahead_;  ///< Received, and not yet used.
  BufferPool buffers_{1};
};

}  // namespace mjpegd
