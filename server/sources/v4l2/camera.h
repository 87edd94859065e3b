#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "proto/jpeg_importer.h"
#include "server/files/stop_flag.h"
#include "server/sources/v4l2/buffer_queue.h"
#include "server/sources/v4l2/camera_controls.h"
#include "server/sources/v4l2/format.h"

namespace mjpegd::v4l2 {

/// The frames of a camera or a capture card. Raw ones lie in the driver's own buffers. For one
/// thread.
class Camera : NoCopy {
 public:
  struct Setup {
    InputOptions options;  ///< `size`, `rate` and `format` choose the mode.
    FrameLimits limits;
    const StopFlag& stop;
    std::shared_ptr<CameraControls> controls;  ///< It may be null.
    /// How long it may give no frame, beyond the time of three.
    std::chrono::milliseconds patience{5000};
  };

  Camera(std::unique_ptr<Device> device, Setup setup);
  ~Camera();

  /// Finds the signal, chooses a mode, sets the controls and starts capturing.
  Result<> start();

  /// It is set after start() if the device has only formats that FFmpeg must decode, such as H.264.
  /// Its bytes are then taken with next_buffer().
  [[nodiscard]] const FfmpegFormat* ffmpeg_format() const { return ffmpeg_format_; }
  [[nodiscard]] const InputOptions& tags() const { return granted_.tags; }

  /// These wait for a frame. They follow a change of signal, and answer requests for the controls.
  Result<std::shared_ptr<Frame>> next();
  Result<BufferQueue::Filled> next_buffer();

 private:
  Result<> capture(std::uint32_t buffer_type, const Mode& mode,
                   const std::optional<Signal>& signal);
  Result<> prepare_raw_frames();
  void warn_of_shortfall(const Wish& wish) const;
  bool signal_has_changed();
  Result<std::shared_ptr<Frame>> raw_frame_of(const BufferQueue::Filled& buffer);
  [[nodiscard]] Error damaged_frame(std::string_view damage) const;

  const std::unique_ptr<Device> device_;
  const Setup setup_;
  JpegImporter jpegs_;
  GrantedFormat granted_;
  const FfmpegFormat* ffmpeg_format_ = nullptr;
  InputFormat input_;                ///< Of raw frames.
  std::optional<FramePool> copies_;  ///< For when the driver is short of buffers.
  std::optional<BufferQueue> buffers_;
};

}  // namespace mjpegd::v4l2
