#include "server/sources/v4l2/format.h"

#include <linux/videodev2.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "server/log/errors.h"

namespace mjpegd::v4l2 {
namespace {

/// The single-planar form has all that is needed of either, but for the strides.
v4l2_pix_format as_single_planar(const v4l2_pix_format_mplane& planes) {
  v4l2_pix_format format = {.width = planes.width,
                            .height = planes.height,
                            .pixelformat = planes.pixelformat,
                            .field = planes.field,
                            .colorspace = planes.colorspace};
  format.ycbcr_enc = planes.ycbcr_enc;
  format.quantization = planes.quantization;
  format.xfer_func = planes.xfer_func;
  return format;
}

/// What the driver leaves at "default" follows from its colour space, as V4L2 defines.
void tag_colours(const v4l2_pix_format& format, InputOptions& tags) {
  const std::uint32_t encoding =
      format.ycbcr_enc != V4L2_YCBCR_ENC_DEFAULT
          ? format.ycbcr_enc
          : static_cast<std::uint32_t>(V4L2_MAP_YCBCR_ENC_DEFAULT(format.colorspace));
  tags.matrix = Matrix::bt601;
  if (encoding == V4L2_YCBCR_ENC_709 || encoding == V4L2_YCBCR_ENC_XV709 ||
      encoding == V4L2_YCBCR_ENC_SMPTE240M)
    tags.matrix = Matrix::bt709;
  if (encoding == V4L2_YCBCR_ENC_BT2020 || encoding == V4L2_YCBCR_ENC_BT2020_CONST_LUM)
    tags.matrix = Matrix::bt2020;

  const bool usually_full =
      tags.pixels->family != PixelFormat::Family::yuv || format.colorspace == V4L2_COLORSPACE_JPEG;
  const bool full = format.quantization == V4L2_QUANTIZATION_DEFAULT
                        ? usually_full
                        : format.quantization == V4L2_QUANTIZATION_FULL_RANGE;
  tags.range = full ? Range::full : Range::limited;
  if (format.xfer_func == V4L2_XFER_FUNC_SMPTE2084) tags.transfer = TransferCurve::pq;
}

Interlacing interlacing_of(const v4l2_pix_format& format) {
  constexpr std::uint32_t kNtscRows = 480;
  const bool bottom_first = format.field == V4L2_FIELD_INTERLACED_BT ||
                            (format.field == V4L2_FIELD_INTERLACED && format.height == kNtscRows);
  if (bottom_first) return Interlacing::bottom_field_first;
  return format.field == V4L2_FIELD_INTERLACED || format.field == V4L2_FIELD_INTERLACED_TB
             ? Interlacing::top_field_first
             : Interlacing::none;
}

/// Nothing if the device does not say what it gives.
std::optional<Ratio> set_rate(Device& device, std::uint32_t buffer_type, const Mode& mode) {
  v4l2_streamparm parameters = {.type = buffer_type};
  v4l2_fract& period = parameters.parm.capture.timeperframe;
  if (!mode.rates.empty()) {
    period = {static_cast<std::uint32_t>(mode.rates[0].denominator),
              static_cast<std::uint32_t>(mode.rates[0].numerator)};
    device.call(VIDIOC_S_PARM, &parameters);
  }
  if (device.call(VIDIOC_G_PARM, &parameters) != 0) return {};
  return rate_of_period(period.numerator, period.denominator);
}

/// Nothing unless the input is analogue, and its card can sense the standard.
std::optional<Signal> follow_standard(Device& device) {
  v4l2_std_id sensed = V4L2_STD_ALL;
  v4l2_std_id standard = V4L2_STD_UNKNOWN;
  if (device.call(VIDIOC_QUERYSTD, &sensed) != 0 || sensed == V4L2_STD_UNKNOWN) return {};
  // A card senses a set of standards, and the user may have chosen among those.
  if (device.call(VIDIOC_G_STD, &standard) != 0 || (standard & sensed) == 0)
    device.call(VIDIOC_S_STD, &sensed);
  if (device.call(VIDIOC_G_STD, &standard) != 0) return {};
  if ((standard & V4L2_STD_525_60) != 0) return Signal{{720, 480}, Ratio{30000, 1001}};
  return Signal{{720, 576}, Ratio{25, 1}};
}

}  // namespace

Result<std::optional<Signal>> follow_signal(Device& device) {
  v4l2_input input{};
  device.call(VIDIOC_G_INPUT, &input.index);
  v4l2_event_subscription changes = {.type = V4L2_EVENT_SOURCE_CHANGE, .id = input.index};
  device.call(VIDIOC_SUBSCRIBE_EVENT, &changes);

  v4l2_dv_timings timings{};
  int error = device.call(VIDIOC_QUERY_DV_TIMINGS, &timings);
  if (error == ENOLINK || error == ENOLCK || error == ERANGE) {
    const char* what = error == ENOLINK  ? "no signal"
                       : error == ENOLCK ? "no steady signal"
                                         : "a signal that it can't take";
    return errors::io("{} has {}: check the cable, and the mode of what is connected",
                      device.path(), what);
  }
  if (error != 0) return follow_standard(device);
  error = device.call(VIDIOC_S_DV_TIMINGS, &timings);
  if (error != 0) return device.failure("follow the signal of", error);

  const v4l2_bt_timings video = timings.bt;
  const double pixels = 1.0 * V4L2_DV_BT_FRAME_WIDTH(&video) * V4L2_DV_BT_FRAME_HEIGHT(&video);
  const double hundredths =
      pixels > 0 ? std::min(100 * static_cast<double>(video.pixelclock) / pixels, 1e6) : 0;
  return std::optional(
      Signal{{static_cast<int>(video.width), static_cast<int>(video.height)},
             rate_of_period(100, static_cast<std::uint32_t>(std::lround(hundredths)))});
}

Result<GrantedFormat> set_mode(Device& device, std::uint32_t buffer_type, const Mode& mode) {
  v4l2_format asked = {.type = buffer_type};
  // Both kinds of format start with these.
  asked.fmt.pix.width = mode.size.width;
  asked.fmt.pix.height = mode.size.height;
  asked.fmt.pix.pixelformat = mode.fourcc;
  const bool multi_planar = V4L2_TYPE_IS_MULTIPLANAR(buffer_type);
  if (!multi_planar) asked.fmt.pix.priv = V4L2_PIX_FMT_PRIV_MAGIC;  // It asks for the colours too.
  int error = device.call(VIDIOC_S_FMT, &asked);
  // A driver whose format follows its input may refuse to be told even that one.
  if ((error == EINVAL || error == ENOTTY) && mode.has_pixels_of(current_mode(device, buffer_type)))
    error = device.call(VIDIOC_G_FMT, &asked);
  if (error != 0) return device.mode_failure("set the mode of", error);

  const v4l2_pix_format format = multi_planar ? as_single_planar(asked.fmt.pix_mp) : asked.fmt.pix;
  GrantedFormat granted = {.name = format_name(format.pixelformat),
                           .strides = {format.bytesperline}};
  if (multi_planar) {
    granted.strides.resize(std::clamp<std::size_t>(asked.fmt.pix_mp.num_planes, 1, 3));
    for (std::size_t p = 0; p < granted.strides.size(); ++p)
      granted.strides[p] = asked.fmt.pix_mp.plane_fmt[p].bytesperline;
  }
  if (granted.name.empty() && format.pixelformat != mode.fourcc)
    return errors::io("{} lists {}, but won't give it: choose another format", device.path(),
                      mode.format);
  granted.tags = {.size = Size{static_cast<int>(format.width), static_cast<int>(format.height)},
                  .pixels = granted.name.empty() ? nullptr : find_pixel_format(granted.name),
                  .rate = set_rate(device, buffer_type, mode),
                  .interlacing = interlacing_of(format)};
  if (granted.tags.pixels != nullptr) tag_colours(format, granted.tags);
  return granted;
}

}  // namespace mjpegd::v4l2
