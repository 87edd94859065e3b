#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "proto/read_space.h"
#include "server/log/errors.h"

namespace mjpegd {

/// A source of bytes whose reads block: a file, a pipe, or a server's answer.
class ByteInput : NoCopy {
 public:
  virtual ~ByteInput() = default;

  /// Gives how many bytes were read, which is 0 at the end.
  Result<std::size_t> read(const ReadSpace& space);

  /// Shows the next bytes without consuming them. It waits for `least` of them or for the end, and
  /// shows up to `most` if those have come.
  Result<std::string_view> peek(std::size_t least, std::size_t most = 0);

  [[nodiscard]] bool would_wait() const { return peeked_.empty() && !has_more(); }

  /// Whether all its bytes exist already, so that they can be read at any speed.
  [[nodiscard]] virtual bool finite() const { return false; }

  virtual Result<> rewind() { return errors::io("the input can't be read again"); }

  /// Gives the next bytes without a copy, or null if it cannot. See FrameReader::Lender.
  std::shared_ptr<std::uint8_t> lend(std::size_t bytes, std::size_t read) {
    return peeked_.empty() ? lend_more(bytes, read) : nullptr;
  }
  /// Fails if the file has been truncated, which turns lent bytes into zeros.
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
