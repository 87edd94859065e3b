#include "server/media/sws_scaler.h"

#include <fmt/core.h>
#include <array>

#include "proto/text.h"
#include "server/media/ffmpeg.h"

extern "C" {
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

namespace mjpegd {
namespace {

struct Planes {
  std::array<std::uint8_t*, 4> data{};
  std::array<int, 4> strides{};

  explicit Planes(const Frame& frame) {
    for (int p = 0; p < frame.layout.plane_count; ++p) {
      // YUV goes in the order of its channels, which makes YV12 into I420.
      const PixelFormat& pixels = *frame.format.pixels;
      const FrameLayout::Plane& plane =
          frame.layout
              .planes[pixels.family == PixelFormat::Family::yuv ? pixels.channels[p].plane : p];
      data[p] = &frame.bytes[plane.offset];
      strides[p] = static_cast<int>(plane.stride);
    }
  }
};

AVPixelFormat scaler_format(const PixelFormat& pixels) {
  return pixels.name == "yv12" ? AV_PIX_FMT_YUV420P : av_get_pix_fmt(ffmpeg_name(pixels).c_str());
}

class SwsScaler final : public Scaler {
 public:
  SwsScaler() = default;
  ~SwsScaler() override { sws_freeContext(context_); }
  SwsScaler(const SwsScaler&) = delete;
  SwsScaler& operator=(const SwsScaler&) = delete;

  Result<> scale(const Frame& from, Frame& to) override;

 private:
  SwsContext* context_ = nullptr;
  FrameFormat from_;
  FrameFormat to_;
};

Result<> SwsScaler::scale(const Frame& from, Frame& to) {
  if (context_ == nullptr || from.format != from_ || to.format != to_) {
    start_ffmpeg();
    from_ = from.format;
    to_ = to.format;
    sws_freeContext(context_);
    // Its bilinear filter widens as it shrinks, so fine detail does not alias.
    context_ = sws_getContext(from_.width, from_.height, scaler_format(*from_.pixels), to_.width,
                              to_.height, scaler_format(*to_.pixels),
                              SWS_BILINEAR | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP, nullptr,
                              nullptr, nullptr);
  }
  const Planes in(from);
  const Planes out(to);
  if (context_ == nullptr || sws_scale(context_, in.data.data(), in.strides.data(), 0, from_.height,
                                       out.data.data(), out.strides.data()) < 0) {
    return Error{Error::Code::bad_size,
                 fmt::format("can't scale {}x{} to {}x{}: choose a nearer size", from_.width,
                             from_.height, to_.width, to_.height)};
  }
  return {};
}

}  // namespace

std::unique_ptr<Scaler> make_sws_scaler() { return std::make_unique<SwsScaler>(); }

}  // namespace mjpegd
