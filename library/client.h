#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "encoder/base/result.h"
#include "encoder/base/text.h"
#include "encoder/packet.h"
#include "library/mjpegd.h"

namespace mjpegd {

/// The producer's side of one TCP connection, with no socket and no clock. `mjpegd send` uses it
/// directly, and all others through the C interface, whose struct holds its public state.
class ProducerClient : public mjpegd_client, NoCopy {
 public:
  /// `keys` are the words of the hello. With `frames_back`, the daemon returns each encoded frame.
  ProducerClient(std::string_view keys, bool frames_back);

  /// The line to send after the last frame. It is empty if it was given before, or comes too late.
  const char* end();

  /// Takes what the daemon has sent, cut anywhere, and gives the frames that it completes.
  std::vector<Packet> receive(std::string_view bytes);

  /// Whether the connection is over, with or without an error. Further bytes are then ignored.
  [[nodiscard]] bool closed() const { return state >= MJPEGD_CLIENT_ENDED; }

 private:
  void read_line(std::string_view line);
  bool expect_frame(Fields& fields);
  void refuse_line(std::string_view line);
  void fail(std::string_view word, std::string_view text);

  const std::string hello_;
  const bool frames_back_;
  std::string code_;
  std::string message_;
  std::string line_;  ///< The start of a line whose end has not come yet.
  BufferPool buffers_{1};
  Packet frame_;
  std::size_t missing_ = 0;  ///< How many bytes of `frame_` are still to come.
};

/// The line to send before a frame. `jpeg_size` is 0 for a raw frame, and `meta` is JSON or empty.
Result<std::string> frame_marker(std::optional<std::int64_t> pts, std::size_t jpeg_size,
                                 std::string_view meta);

}  // namespace mjpegd
