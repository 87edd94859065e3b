#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "encoder/base/text.h"
#include "server/files/byte_input.h"
#include "server/sources/v4l2/camera.h"

namespace mjpegd::v4l2 {

/// The bytes of a camera whose formats only FFmpeg can read, such as H.264. For one thread.
class ByteCamera final : public ByteInput {
 public:
  /// The first such format that the device lists, if it lists none that a Camera takes.
  static std::optional<std::uint32_t> needed_format(Device& device, std::uint32_t buffer_type);

  ByteCamera(std::unique_ptr<Device> device, Camera::Setup setup)
      : device_(std::move(device)), setup_(std::move(setup)) {}

  /// Starts capturing. It gives FFmpeg's name for the bytes, and adds the options that FFmpeg
  /// needs.
  Result<std::string> start(std::uint32_t buffer_type, std::uint32_t fourcc, Fields& options);

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override;

  const std::unique_ptr<Device> device_;
  const Camera::Setup setup_;
  std::optional<BufferQueue> buffers_;
  std::optional<BufferQueue::Filled> filled_;
  std::string_view unread_;  ///< What is left of `filled_`.
};

}  // namespace mjpegd::v4l2
