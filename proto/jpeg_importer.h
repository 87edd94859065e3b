#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "encoder/base/frame_limits.h"
#include "encoder/jpeg/baseline_jpeg.h"
#include "encoder/jpeg/scanner.h"
#include "engine/keys/input_format.h"

namespace mjpegd {

inline constexpr std::size_t kMaxJpegInputBytes = 64'000'000;

using jpeg::damaged_jpeg;
Error lone_field();

/// Copies JPEGs into frames, with the repairs that JpegScanner has listed. Its errors concern one
/// frame only, so the caller can go on with the next.
class JpegImporter {
 public:
  JpegImporter(const InputOptions& options, FrameLimits limits);

  /// `jpeg` is what a scanner found whole. `tags` holds what a container or a driver says of the
  /// rate, the pixel aspect and the orientation.
  Result<std::shared_ptr<Frame>> import(std::string_view jpeg, const JpegInfo& info,
                                        InputOptions tags);

  /// For a packet that should hold one JPEG, and may have padding around it.
  Result<std::shared_ptr<Frame>> import(std::string_view packet, const InputOptions& tags);

  /// The frame of two fields that have been imported, which must have the same format.
  Result<std::shared_ptr<Frame>> join(const Frame& first, const Frame& second, Interlacing order);
  /// The order of the last two fields that were joined, or `none`.
  [[nodiscard]] Interlacing first_field() const { return first_field_; }
  /// What the last JPEG's stamp comment said. The frame has neither the comment nor its contents.
  [[nodiscard]] const std::optional<FrameStamp>& stamp_comment() const { return stamp_comment_; }

 private:
  Result<std::shared_ptr<Frame>> make_frame(const InputFormat& input,
                                            std::span<const std::string_view> pieces);
  void follow_profile(std::string_view jpeg, const JpegInfo& info);
  void follow_tables(const JpegInfo& info);
  [[nodiscard]] Result<InputFormat> resolve(const JpegInfo& info, InputOptions tags) const;

  InputOptions options_;
  FrameLimits limits_;
  BufferPool buffers_;
  // The last JPEG's profile and tables. They seldom change, so frames share them.
  ColourProfile profile_;
  std::shared_ptr<const jpeg::QuantizationTables> tables_;
  Interlacing first_field_ = Interlacing::none;
  std::optional<FrameStamp> stamp_comment_;
  bool running_ = false;  ///< It has given a frame.
};

}  // namespace mjpegd
