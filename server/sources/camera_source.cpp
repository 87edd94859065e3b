// Cameras and capture cards, through V4L2.

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <utility>

#include "server/sources/media_source.h"
#include "server/sources/v4l2/byte_camera.h"

namespace mjpegd {
namespace {

class CameraSource final : public FrameSource {
 public:
  CameraSource(std::unique_ptr<v4l2::Device> device, v4l2::Camera::Setup setup)
      : camera_(std::move(device), std::move(setup)) {}

  Result<std::shared_ptr<Frame>> next() override { return camera_.next(); }
  Result<> rewind() override { return camera_.start(); }
  [[nodiscard]] bool recorded() const override { return false; }

 private:
  v4l2::Camera camera_;
};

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
  const Result<v4l2::Identity> identity = v4l2::identify(**device);
  if (!identity) return identity.error();
  const v4l2::Camera::Setup setup = {request.options, request.limits, request.stop,
                                     request.controls};
  if (const auto fourcc = v4l2::ByteCamera::needed_format(**device, identity->buffer_type)) {
    auto camera = std::make_unique<v4l2::ByteCamera>(std::move(*device), setup);
    MediaInput input = {.origin = MediaInput::Origin::pipe, .location = request.location};
    const Result<std::string> demuxer =
        camera->start(identity->buffer_type, *fourcc, input.options);
    if (!demuxer) return demuxer.error();
    input.demuxer = *demuxer;
    input.answer.body = std::move(camera);
    return open_media(std::move(input), request);
  }
  auto source = std::make_unique<CameraSource>(std::move(*device), setup);
  if (const Result<> started = source->rewind(); !started) return started.error();
  return {std::move(source)};
}

}  // namespace mjpegd
