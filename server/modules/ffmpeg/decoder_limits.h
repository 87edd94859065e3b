#pragma once

#include <mutex>
#include <optional>

#include "encoder/base/frame_limits.h"
#include "server/modules/ffmpeg/ffmpeg.h"

namespace mjpegd {

/// Holds a decoder of FFmpeg's to our limits. Each of its pictures is checked before it is
/// allocated, and counts against the memory for as long as FFmpeg keeps it.
class DecoderLimits {
 public:
  explicit DecoderLimits(FrameLimits limits) : limits_(std::move(limits)) {}

  /// avformat_find_stream_info(), which decodes too, but no picture that is over the limits.
  int find_stream_info(AVFormatContext& demuxer) const;

  /// Call it before the codec is opened. This object must outlive the codec.
  Result<> apply_to(AVCodecContext& codec);

  /// Why a picture was refused, if one was. The codec itself reports only that decoding failed.
  [[nodiscard]] std::optional<Error> refusal() const;

 private:
  static int allocate_picture(AVCodecContext* codec, AVFrame* picture, int flags) noexcept;
  Result<MemoryClaim> claim(const AVCodecContext& codec, std::size_t bytes);

  const FrameLimits limits_;
  mutable std::mutex mutex_;  ///< The codec's own threads allocate pictures too.
  std::size_t pictures_ = 0;
  std::optional<Error> refusal_;
};

}  // namespace mjpegd
