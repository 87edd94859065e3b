// Cameras and capture cards, through V4L2.

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <utility>

#include "server/log/log.h"
#include "server/sources/media_source.h"
#include "server/sources/v4l2/camera.h"

namespace mjpegd {
namespace {

class CameraSource final : public FrameSource {
 public:
  CameraSource(std::unique_ptr<v4l2::Device> device, const SourceRequest& request)
      : camera_(std::move(device),
                {request.options, request.limits, request.stop, request.controls}) {}

  v4l2::Camera& camera() { return camera_; }

  Result<std::shared_ptr<Frame>> next() override { return camera_.next(); }
  Result<> rewind() override { return camera_.start(); }
  [[nodiscard]] bool recorded() const override { return false; }

 private:
  v4l2::Camera camera_;
};

/// For a camera that has only formats such as H.264.
OpenedSource open_with_ffmpeg(const SourceRequest& request) {
  Fields mode;
  if (const auto size = request.options.size)
    mode.push_back({"video_size", fmt::format("{}x{}", size->width, size->height)});
  if (const auto rate = request.options.rate)
    mode.push_back({"framerate", fmt::format("{}/{}", rate->numerator, rate->denominator)});
  return open_media({.location = request.location, .demuxer = "v4l2", .options = mode}, request);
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
  Result<std::unique_ptr<v4l2::Device>> device = v4l2::open_device(request.location.in_full());
  if (!device) return device.error();
  auto source = std::make_unique<CameraSource>(std::move(*device), request);
  const Result<bool> usable = source->camera().has_usable_mode();
  if (!usable) return usable.error();
  if (!*usable) {
    source.reset();
    return open_with_ffmpeg(request);
  }
  if (const Result<> started = source->rewind(); !started) return started.error();
  return {std::move(source)};
}

}  // namespace mjpegd
