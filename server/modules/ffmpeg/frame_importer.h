#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "encoder/base/frame_limits.h"
#include "engine/engine.h"
#include "engine/keys/input_format.h"
#include "server/modules/ffmpeg/ffmpeg.h"

struct SwsContext;

namespace mjpegd {

/// Copies FFmpeg's pictures into pooled frames. They keep their pixel format if the encoder reads
/// it, and take the nearest that it does otherwise. Range and matrix are left to the encoder, and a
/// profile to the viewer. Wide primaries are converted, since video players read no profile.
class FrameImporter : NoCopy {
 public:
  /// What is transparent in `stills` becomes white. In a video, alpha is ignored.
  FrameImporter(const InputOptions& options, FrameLimits limits, bool stills);
  ~FrameImporter();

  /// `tags` holds what the container says of the rate, the shape and the profile.
  Result<std::shared_ptr<Frame>> import(const AVFrame& picture, InputOptions tags);

  [[nodiscard]] Guesses guessed() const { return input_.guessed; }

 private:
  Result<> convert(const AVFrame& picture, Frame& frame);
  Result<> map_gamut(const AVFrame& picture, Frame& frame);

  InputOptions options_;
  FrameLimits limits_;
  bool stills_;
  InputFormat input_;
  std::optional<FramePool> pool_;
  SwsContext* converter_ = nullptr;
  AvFramePtr converted_{av_frame_alloc()};
  std::unique_ptr<PictureFilter> gamut_mapper_;
  std::pair<AVColorPrimaries, AVColorTransferCharacteristic> mapped_colours_{};
};

}  // namespace mjpegd
