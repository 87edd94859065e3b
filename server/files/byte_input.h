#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "proto/read_space.h"

namespace mjpegd {

/// Bytes that are pulled, by calls that block: a file, a pipe, or a server's answer.
class ByteInput {
 public:
  ByteInput() = default;
  ByteInput(const ByteInput&) = delete;
  ByteInput& operator=(const ByteInput&) = delete;
  virtual ~ByteInput() = default;

  /// How many bytes came; none at the end.
  Result<std::size_t> read(const ReadSpace& space);

  /// The first `least` bytes, or all if there are fewer, and up to `most` if those have come. They
  /// will still be read.
  Result<std::string_view> peek(std::size_t least, std::size_t most = 0);

  [[nodiscard]] bool would_wait() const { return peeked_.empty() && !has_more(); }

  /// Whether all its bytes exist already, so that they can be read at any speed.
  [[nodiscard]] virtual bool finite() const { return false; }

  virtual Result<> rewind() { return Error{Error::Code::io, "the input can't be read again"}; }

  /// As a FrameReader::Lender.
  std::shared_ptr<std::uint8_t> lend(std::size_t bytes, std::size_t read) {
    return peeked_.empty() ? lend_more(bytes, read) : nullptr;
  }
  /// Fails if what was lent may have changed to zeros since.
  [[nodiscard]] virtual Result<> check_lent() const { return {}; }

 private:
  virtual Result<std::size_t> read_more(const ReadSpace& space) = 0;
  virtual std::shared_ptr<std::uint8_t> lend_more(std::size_t /*bytes*/, std::size_t /*read*/) {
    return nullptr;
  }
  /// Whether read_more() would return at once.
  [[nodiscard]] virtual bool has_more() const { return finite(); }

  std::string peeked_;
};

}  // namespace mjpegd
