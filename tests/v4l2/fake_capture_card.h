#pragma once

#include <optional>

#include "tests/v4l2/fake_webcam.h"

namespace mjpegd::test {

/// A capture card that lists NV12 too, though its input gives 64x48 in YUYV.
class FakeCaptureCard final : public FakeWebcam {
 public:
  FakeCaptureCard() { formats = {V4L2_PIX_FMT_NV12, V4L2_PIX_FMT_YUYV}; }

  int call(unsigned long request, void* argument) override {
    if (request == refusing_call) {
      const v4l2_pix_format& asked =
          request == VIDIOC_S_FMT ? static_cast<v4l2_format*>(argument)->fmt.pix : format;
      if (refuses_all || asked.pixelformat != V4L2_PIX_FMT_YUYV || asked.width != 64)
        return refusal;
    }
    if (request == VIDIOC_REQBUFS) {
      buffers.clear();
      queued.clear();
    }
    if (sensed && (request == VIDIOC_QUERYSTD || request == VIDIOC_G_STD)) {
      *static_cast<v4l2_std_id*>(argument) = request == VIDIOC_G_STD ? standard : *sensed;
      return 0;
    }
    if (sensed && request == VIDIOC_S_STD) {
      standard = *static_cast<v4l2_std_id*>(argument);
      return 0;
    }
    if (sensed && request == VIDIOC_ENUM_FRAMESIZES) return ENOTTY;
    const int error = FakeWebcam::call(request, argument);
    if (request == VIDIOC_QUERYCAP)
      static_cast<v4l2_capability*>(argument)->capabilities |= capabilities;
    return error;
  }

  std::uint32_t capabilities = 0;
  unsigned long refusing_call = 0;  ///< It fails for any mode but the input's.
  int refusal = EINVAL;
  bool refuses_all = false;
  std::optional<v4l2_std_id> sensed;  ///< Only an analogue card has it.
  v4l2_std_id standard = V4L2_STD_NTSC_M;
};

}  // namespace mjpegd::test
