#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "encoder/base/buffer.h"
#include "encoder/base/frame_format.h"
#include "encoder/jpeg/quantization_tables.h"

namespace mjpegd {

/// The facts that travel with a picture from its arrival to its viewers.
struct FrameStamp {
  std::uint64_t sequence = 0;
  std::chrono::system_clock::time_point arrival;  ///< When its last byte came.
  std::optional<std::int64_t> pts;                ///< The producer's time, in microseconds.
  bool no_signal = false;  ///< It is a card that stands in for the producer's picture.
  bool idle = false;       ///< It shows nothing new, and is sent only because `idle_fps` is due.
  bool screen = false;     ///< It is of a screen. That is known only if `last_movement` is.
  /// The arrival of the last frame that moved, which may be this one, if the stream has looked.
  std::optional<std::chrono::system_clock::time_point> last_movement;
  /// The time from frame to frame, as a source has measured it, if its rate does not say so.
  std::optional<std::chrono::duration<double>> period;
  /// JSON that the producer attached, in printable ASCII. Null if there is none.
  std::shared_ptr<const std::string> meta;
  /// The quantization tables of the JPEG that it came as, or null if it came as no JPEG.
  std::shared_ptr<const jpeg::QuantizationTables> camera_tables;
};

/// The limits on a frame's metadata: as a producer gives it, and once it is escaped.
inline constexpr std::size_t kMaxMetaBytes = 4096;
inline constexpr std::size_t kMaxEscapedMetaBytes = 3 * kMaxMetaBytes;

/// Other libraries' vectors read a little past the end of a picture, so our buffers are longer.
inline constexpr std::size_t kOverreadBytes = 128;

/// A picture: raw, or a JPEG if its format says so. Its producer fills it, and shares it as const
/// from then on.
struct Frame {
  FrameFormat format;
  FrameLayout layout;
  FrameStamp stamp;
  std::span<std::uint8_t> bytes;  ///< If it is raw, `layout.bytes` of them.
  std::shared_ptr<void> owner;    ///< Keeps `bytes` alive, whoever's memory they are.
  Buffer* buffer = nullptr;       ///< Set if the owner is a buffer of ours.
  std::optional<Point> shake;  ///< The camera's shake in pixels, if a Stabilizer has measured it.

  /// Set if decoding was put off because nobody wanted the frame, which then has no bytes.
  std::function<Result<std::shared_ptr<Frame>>()> decode_late;

  void use_buffer(std::shared_ptr<Buffer> pages);
};

/// Copies the picture between raw frames of one size and pixel format, whatever their padding.
void copy_pixels(const Frame& from, Frame& to);

/// A frame in somebody else's memory. `release` runs, on any thread, once nothing will read `bytes`
/// any more. It must not block or throw.
std::shared_ptr<Frame> borrow_frame(const FrameFormat& format, const FrameLayout& layout,
                                    std::span<std::uint8_t> bytes, std::function<void()> release);

/// The frames of one producer, which is the only thread to call it. Frames may outlive it.
class FramePool {
 public:
  /// `layout` is that of `format`. At most `idle_limit` unused frames are kept.
  FramePool(const FrameFormat& format, const FrameLayout& layout, std::size_t idle_limit,
            std::shared_ptr<MemoryBudget> budget = {});

  /// The whole frame counts against the budget. A pool's first frame has kNewcomerPriority.
  Result<std::shared_ptr<Frame>> acquire(Priority priority = Priority::recording);

  /// For a frame whose bytes have yet to arrive. The caller charges its buffer as they arrive.
  Result<std::shared_ptr<Frame>> acquire_uncharged();

 private:
  Result<std::shared_ptr<Frame>> acquire_charged(std::size_t bytes, Priority priority);

  FrameFormat format_;
  FrameLayout layout_;
  BufferPool buffers_;
  bool running_ = false;  ///< It has given a frame.
};

}  // namespace mjpegd
