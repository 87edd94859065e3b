#pragma once

#include <cstdint>

#include "server/net/connection.h"

namespace mjpegd {

/// An HTTP message's body, read from the socket straight into its destination. It may be in chunks,
/// have a length, or have neither and end with the connection.
class Body {
 public:
  using Clock = Connection::Clock;

  /// What the message's head says about it. The default is all that the peer sends.
  struct Extent {
    bool chunked = false;
    std::optional<std::uint64_t> length;
    bool expects_continue = false;
  };

  Body(Connection& connection, Extent extent);

  /// The first read sends 100 Continue if the client expects it, so until then a refusal can come
  /// in its place.
  Task<Result<std::size_t>> read(ReadSpace space,
                                 Clock::time_point deadline = Clock::time_point::max());

  /// Reads the whole body, which must have at most `limit` bytes.
  Task<Result<std::string>> read_text(std::size_t limit);

  /// Whether it has a known end, and has been read up to that.
  [[nodiscard]] bool ended() const { return bounded_ && left_ == 0 && !more_chunks_; }

  /// Passes over the trailers of a body that has ended(). Gives whether another message may follow.
  Task<bool> finish();

 private:
  Task<Result<>> open_chunk(Clock::time_point deadline);

  Connection& connection_;
  bool owes_continue_;
  bool chunked_;
  bool more_chunks_;
  bool bounded_;
  bool after_chunk_ = false;  ///< The line end that closes a chunk is still to come.
  std::uint64_t left_;        ///< The bytes that remain of the body, or of the current chunk.
};

}  // namespace mjpegd
