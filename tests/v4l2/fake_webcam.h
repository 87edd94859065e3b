#pragma once

#include <linux/videodev2.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <string>
#include <thread>
#include <vector>

#include "server/sources/v4l2/device.h"

namespace mjpegd::test {

/// A webcam on USB 2, which the kernel's virtual camera is not like: it has JPEG modes, and its
/// large raw mode is slow.
class FakeWebcam : public v4l2::Device {
 public:
  static constexpr std::array<v4l2_frmsize_discrete, 2> kSizes = {{{64, 48}, {128, 96}}};
  static constexpr std::uint32_t kBufferBytes = 1 << 16;

  struct Shot {
    std::string bytes;
    std::uint32_t flags = 0;
  };

  FakeWebcam() : Device("/dev/video9") {}

  int call(unsigned long request, void* argument) override {
    if (unplugged) return ENODEV;
    switch (request) {
      case VIDIOC_QUERYCAP:
        as<v4l2_capability>(argument).capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
      case VIDIOC_ENUM_FMT:
        return list(as<v4l2_fmtdesc>(argument));
      case VIDIOC_ENUM_FRAMESIZES:
        return list(as<v4l2_frmsizeenum>(argument));
      case VIDIOC_ENUM_FRAMEINTERVALS:
        return list(as<v4l2_frmivalenum>(argument));
      case VIDIOC_S_FMT:
        format = as<v4l2_format>(argument).fmt.pix;
        format.colorspace = V4L2_COLORSPACE_SRGB;
        [[fallthrough]];
      case VIDIOC_G_FMT:
        as<v4l2_format>(argument).fmt.pix = format;
        return 0;
      case VIDIOC_G_PARM:
        as<v4l2_streamparm>(argument).parm.capture.timeperframe =
            period(format.pixelformat, format.width);
        return 0;
      case VIDIOC_QUERYBUF:
        as<v4l2_buffer>(argument).length = kBufferBytes;
        return 0;
      case VIDIOC_QBUF:
        queued.push_back(as<v4l2_buffer>(argument).index);
        return 0;
      case VIDIOC_DQBUF:
        return fill(as<v4l2_buffer>(argument));
      case VIDIOC_REQBUFS:
      case VIDIOC_STREAMON:
        return 0;
      default:
        return ENOTTY;
    }
  }

  /// The memory that is at that address already serves as the buffer.
  int map(void* address, std::size_t /*bytes*/, std::uint32_t /*offset*/) override {
    buffers.push_back(static_cast<std::uint8_t*>(address));
    return 0;
  }

  Readiness wait(std::chrono::milliseconds limit) override {
    if (unplugged || (!shots.empty() && !queued.empty())) return {.buffer = true};
    std::this_thread::sleep_for(limit);
    return {};
  }

  v4l2_pix_format format = {.width = 64, .height = 48, .pixelformat = V4L2_PIX_FMT_YUYV};
  std::vector<std::uint32_t> formats = {V4L2_PIX_FMT_MJPEG, V4L2_PIX_FMT_YUYV};
  std::deque<Shot> shots;  ///< What it is about to capture.
  std::vector<std::uint8_t*> buffers;
  std::deque<std::uint32_t> queued;
  bool unplugged = false;

 private:
  template <class T>
  static T& as(void* argument) {
    return *static_cast<T*>(argument);
  }

  static v4l2_fract period(std::uint32_t fourcc, std::uint32_t width) {
    return {1, fourcc == V4L2_PIX_FMT_YUYV && width > kSizes[0].width ? 5U : 30U};
  }

  int list(v4l2_fmtdesc& entry) const {
    if (entry.index >= formats.size()) return EINVAL;
    entry.pixelformat = formats[entry.index];
    return 0;
  }

  static int list(v4l2_frmsizeenum& entry) {
    if (entry.index >= kSizes.size()) return EINVAL;
    entry.type = V4L2_FRMSIZE_TYPE_DISCRETE;
    entry.discrete = kSizes[entry.index];
    return 0;
  }

  static int list(v4l2_frmivalenum& entry) {
    entry.type = V4L2_FRMIVAL_TYPE_DISCRETE;
    entry.discrete = period(entry.pixel_format, entry.width);
    return entry.index == 0 ? 0 : EINVAL;
  }

  int fill(v4l2_buffer& buffer) {
    if (shots.empty() || queued.empty()) return EAGAIN;
    buffer.index = queued.front();
    buffer.bytesused = static_cast<std::uint32_t>(shots.front().bytes.size());
    buffer.flags = shots.front().flags;
    std::ranges::copy(shots.front().bytes, buffers[buffer.index]);
    queued.pop_front();
    shots.pop_front();
    return 0;
  }
};

}  // namespace mjpegd::test
