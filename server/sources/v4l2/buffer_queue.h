#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "encoder/base/frame_limits.h"
#include "server/sources/v4l2/device.h"

namespace mjpegd::v4l2 {

/// A device's mapped buffers, from the start of its capturing to the end. For one thread.
class BufferQueue : NoCopy {
 public:
  /// A buffer that the driver has filled.
  struct Filled {
    /// All its planes lie in here, and so does a readable page after them.
    std::span<std::uint8_t> memory;
    std::array<std::span<std::uint8_t>, 3> planes;  ///< What is used of each.
    std::optional<std::int64_t> time;               ///< In microseconds.
    bool damaged = false;
    /// Keeps the memory as it is, even past the queue's end. Any thread may let it go, and the
    /// driver then gets the buffer again.
    std::shared_ptr<void> hold;
  };

  /// The device must outlive it.
  BufferQueue(Device& device, std::uint32_t buffer_type) : device_(device), type_(buffer_type) {}
  ~BufferQueue();

  /// Maps about so many buffers, which count against the memory, and starts capturing.
  Result<> start(std::uint32_t count, const FrameLimits& limits);

  /// Gives the driver the buffers that nobody holds any more.
  Result<> return_released();

  /// Nothing if none is filled yet.
  Result<std::optional<Filled>> take();

  /// How many buffers the driver has to fill.
  [[nodiscard]] int queued() const { return queued_; }

 private:
  class Mapping;

  Device& device_;
  const std::uint32_t type_;
  std::vector<std::shared_ptr<Mapping>> mappings_;
  int queued_ = 0;
};

}  // namespace mjpegd::v4l2
