// Cameras and capture cards, through V4L2.

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <utility>

#include "server/sources/media_source.h"
#include "server/sources/v4l2/camera.h"

namespace mjpegd {
namespace {

class CameraSource final : public FrameSource {
 public:
  explicit CameraSource(std::unique_ptr<v4l2::Camera> camera) : camera_(std::move(camera)) {}

  Result<std::shared_ptr<Frame>> next() override { return camera_->next(); }
  Result<> rewind() override { return camera_->start(); }
  [[nodiscard]] bool recorded() const override { return false; }

 private:
  const std::unique_ptr<v4l2::Camera> camera_;
};

/// A camera's buffers as one stream of bytes.
class CameraBytes final : public ByteInput {
 public:
  explicit CameraBytes(std::unique_ptr<v4l2::Camera> camera) : camera_(std::move(camera)) {}

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override {
    while (unread_.empty()) {
      buffer_ = v4l2::BufferQueue::Filled();  // The driver gets the last one back first.
      buffer_ = camera_->next_buffer();
      if (!buffer_) return buffer_.error();
      if (!buffer_->damaged) unread_ = text_of(buffer_->planes[0]);
    }
    const std::size_t count = fill_space(space, unread_);
    unread_.remove_prefix(count);
    return count;
  }

  const std::unique_ptr<v4l2::Camera> camera_;
  Result<v4l2::BufferQueue::Filled> buffer_;
  std::string_view unread_;  ///< What is left of `buffer_`.
};

OpenedSource decode_with_ffmpeg(std::unique_ptr<v4l2::Camera> camera,
                                const SourceRequest& request) {
  const v4l2::FfmpegFormat& format = *camera->ffmpeg_format();
  const Size size = *camera->tags().size;
  Fields options = {{"video_size", fmt::format("{}x{}", size.width, size.height)}};
  if (format.pixels != nullptr) options.push_back({"pixel_format", format.pixels});
  if (const std::optional<Ratio> rate = camera->tags().rate)
    options.push_back({"framerate", fmt::format("{}/{}", rate->numerator, rate->denominator)});
  return open_media({.origin = MediaInput::Origin::pipe,
                     .location = request.location,
                     .demuxer = format.demuxer,
                     .options = options,
                     .answer = {.body = std::make_unique<CameraBytes>(std::move(camera))}},
                    request);
}

}  // namespace

bool is_camera(const Locator& location) {
  const std::string& path = location.in_full();
  constexpr unsigned kVideo4LinuxMajor = 81;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    return path.starts_with("/dev/video") || path.starts_with("/dev/v4l/");
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == kVideo4LinuxMajor;
}

OpenedSource open_camera(const SourceRequest& request) {
  std::unique_ptr<v4l2::Device> device = TRY(v4l2::open_device(request.location.in_full()));
  auto camera = std::make_unique<v4l2::Camera>(
      std::move(device),
      v4l2::Camera::Setup{request.options, request.limits, request.stop, request.controls});
  TRY(camera->start());
  if (camera->ffmpeg_format() != nullptr) return decode_with_ffmpeg(std::move(camera), request);
  return {std::make_unique<CameraSource>(std::move(camera))};
}

}  // namespace mjpegd
