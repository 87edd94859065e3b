#include "server/sources/v4l2/device.h"

#include <fcntl.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "encoder/base/text.h"
#include "server/log/errors.h"

namespace mjpegd::v4l2 {
namespace {

Error device_error(std::string_view verb, std::string_view path, int error) {
  std::string reason = std::generic_category().message(error);
  if (error == ENOENT || error == ENODEV || error == ENXIO)
    reason += "; plug the camera in, or see `mjpegd cameras`";
  if (error == EACCES || error == EPERM)
    reason += "; join the group video, and give a container the device";
  if (error == EBUSY) reason += "; stop the other program that is using it";
  if (error == ENOSPC) reason += "; its USB bus is full, so give format=mjpeg or a smaller size";
  return errors::io("can't {} {}: {}", verb, path, reason);
}

class KernelDevice final : public Device {
 public:
  KernelDevice(std::string path, int descriptor)
      : Device(std::move(path)), descriptor_(descriptor) {}
  ~KernelDevice() override { close(descriptor_); }

  int call(unsigned long request, void* argument) override {
    return TEMP_FAILURE_RETRY(ioctl(descriptor_, request, argument)) < 0 ? errno : 0;
  }

  int map(void* address, std::size_t bytes, std::uint32_t offset) override {
    return mmap(address, bytes, PROT_READ, MAP_SHARED | MAP_FIXED, descriptor_, offset) ==
                   MAP_FAILED
               ? errno
               : 0;
  }

  Readiness wait(std::chrono::milliseconds limit) override {
    pollfd request = {.fd = descriptor_, .events = POLLIN | POLLPRI};
    if (poll(&request, 1, static_cast<int>(limit.count())) <= 0) return {};
    return {(request.revents & ~POLLPRI) != 0, (request.revents & POLLPRI) != 0};
  }

 private:
  const int descriptor_;
};

}  // namespace

Error Device::failure(std::string_view verb, int error) const {
  return device_error(verb, path_, error);
}

Error Device::mode_failure(std::string_view verb, int error) const {
  // A pipeline whose parts disagree on the format gives EPIPE.
  if (error != EINVAL && error != EPIPE) return failure(verb, error);
  return errors::bad_option(failure(verb, error).message +
                            "; give the format and the size that its input has");
}

Result<std::unique_ptr<Device>> open_device(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return device_error("open", path, errno);
  return {std::make_unique<KernelDevice>(path, descriptor)};
}

Result<Identity> identify(Device& device) {
  v4l2_capability told{};
  if (const int error = device.call(VIDIOC_QUERYCAP, &told)) return device.failure("query", error);
  const std::uint32_t can =
      (told.capabilities & V4L2_CAP_DEVICE_CAPS) != 0 ? told.device_caps : told.capabilities;
  const bool converts = (can & (V4L2_CAP_VIDEO_M2M | V4L2_CAP_VIDEO_M2M_MPLANE)) != 0;
  if (converts || (can & (V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_CAPTURE_MPLANE)) == 0 ||
      (can & V4L2_CAP_STREAMING) == 0)
    return errors::bad_option("{} captures no video: `mjpegd cameras` lists the devices that do",
                              device.path());
  return Identity{driver_text(told.card, sizeof told.card),
                  (can & V4L2_CAP_VIDEO_CAPTURE) != 0 ? V4L2_BUF_TYPE_VIDEO_CAPTURE
                                                      : V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE,
                  (can & V4L2_CAP_IO_MC) != 0};
}

std::string driver_text(const std::uint8_t* text, std::size_t capacity) {
  std::string_view all = text_of({text, capacity});
  return one_line(take_until(all, '\0'));
}

}  // namespace mjpegd::v4l2
