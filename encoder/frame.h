#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "encoder/buffer.h"
#include "encoder/frame_format.h"

namespace mjpegd {

/// What follows a picture from its arrival to its viewers.
struct FrameStamp {
  std::uint64_t sequence = 0;
  std::chrono::system_clock::time_point arrival;  ///< Of its last byte.
  std::optional<std::int64_t> pts;                ///< The producer's time, in microseconds.
  bool no_signal = false;  ///< It is a card that stands in for the producer's picture.
};

/// A raw picture. Its producer fills it, and shares it as const from then on.
struct Frame {
  FrameFormat format;
  FrameLayout layout;
  FrameStamp stamp;
  std::span<std::uint8_t> bytes;   ///< `layout.bytes` of them.
  std::shared_ptr<Buffer> buffer;  ///< Holds `bytes`. Null if the producer lends its own memory.
  std::optional<Point> shake;  ///< How far the picture is from its place, if a Stabilizer has said.
};

/// The frames of one producer, which is the only thread to call it. Frames may outlive it.
class FramePool {
 public:
  /// `layout` is that of `format`. At most `idle_limit` unused frames are kept.
  FramePool(const FrameFormat& format, const FrameLayout& layout, std::size_t idle_limit);

  Result<std::shared_ptr<Frame>> acquire();

 private:
  FrameFormat format_;
  FrameLayout layout_;
  BufferPool buffers_;
  Buffer::Pages pages_ = Buffer::Pages::small;
};

}  // namespace mjpegd
