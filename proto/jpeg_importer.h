#pragma once

#include <memory>
#include <string_view>

#include "proto/frame_limits.h"
#include "proto/input_format.h"
#include "proto/jpeg_scanner.h"

namespace mjpegd {

inline constexpr std::size_t kMaxJpegInputBytes = 64'000'000;

/// Why a JPEG is dropped. `damage` completes "it ...".
Error damaged_jpeg(std::string_view damage);

/// Copies JPEGs into frames, made whole: with the Huffman tables that they lack, and without their
/// metadata, thumbnails and padding. All its errors are of one frame.
class JpegImporter {
 public:
  JpegImporter(const InputOptions& options, FrameLimits limits);

  /// `jpeg` is what a scanner found whole. `tags` holds what a container or a driver says of the
  /// rate, the pixel aspect and the orientation.
  Result<std::shared_ptr<Frame>> import(std::string_view jpeg, const JpegInfo& info,
                                        InputOptions tags);

  /// For a packet that should hold one JPEG, and may have padding around it.
  Result<std::shared_ptr<Frame>> import(std::string_view packet, const InputOptions& tags);

 private:
  [[nodiscard]] Result<InputFormat> resolve(const JpegInfo& info, InputOptions tags) const;

  InputOptions options_;
  FrameLimits limits_;
  BufferPool buffers_;
  bool running_ = false;  ///< It has given a frame.
};

}  // namespace mjpegd
