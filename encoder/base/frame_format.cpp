#include "encoder/base/frame_format.h"

#include <algorithm>

#include "encoder/base/arithmetic.h"
#include "encoder/base/text.h"

namespace mjpegd {
namespace {

template <class Least, class Most>
Error out_of_bounds(const std::string& what, const Least& least, const Most& most) {
  return {Error::Code::bad_size, concat(what, " is out of bounds: give ", least, " to ", most)};
}

/// Fills in each plane's visible extent.
FrameLayout tight_planes(const FrameFormat& format) {
  const PixelFormat& pixels = *format.pixels;
  FrameLayout layout;
  for (int c = 0; c < pixels.channel_count(); ++c) {
    const PixelFormat::Channel& channel = pixels.channels[c];
    const int samples = shift_up(format.width, c == 0 ? 0 : pixels.chroma_shift_x);
    FrameLayout::Plane& plane = layout.planes[channel.plane];
    plane.row_bytes = std::max(plane.row_bytes, static_cast<std::size_t>(samples) * channel.step);
    plane.rows = shift_up(format.height, c == 0 ? 0 : pixels.chroma_shift_y);
    layout.plane_count = std::max(layout.plane_count, channel.plane + 1);
  }
  return layout;
}

}  // namespace

Result<FrameLayout> lay_out(const FrameFormat& format) {
  if (std::min(format.width, format.height) < 1 ||
      std::max(format.width, format.height) > kMaxSide) {
    return out_of_bounds(concat("size ", format.width, "x", format.height), "1x1",
                         concat(kMaxSide, "x", kMaxSide));
  }
  FrameLayout layout = tight_planes(format);
  const int tight = static_cast<int>(layout.planes[0].row_bytes);
  const int stride = format.stride == 0 ? tight : format.stride;
  const int rows = format.plane_height == 0 ? format.height : format.plane_height;
  if (stride < tight || stride > kMaxStride)
    return out_of_bounds(concat("stride ", stride), tight, concat(kMaxStride, " bytes"));
  if (rows < format.height || rows > kMaxPlaneHeight)
    return out_of_bounds(concat("plane_height ", rows), format.height,
                         concat(kMaxPlaneHeight, " rows"));

  const PixelFormat& pixels = *format.pixels;
  if (format.bands < 1 || format.bands > kMaxBands)
    return out_of_bounds(concat("bands ", format.bands), 1, kMaxBands);
  if (format.bands > 1 && pixels.family != PixelFormat::Family::gray)
    return Error{Error::Code::bad_option, "bands are grey planes: give a format such as gray16le"};
  const int chroma_stride =
      divide_up(stride * pixels.channels[1].step, pixels.channels[0].step << pixels.chroma_shift_x);
  for (int p = 0; p < layout.plane_count; ++p) {
    FrameLayout::Plane& plane = layout.planes[p];
    plane.offset = layout.bytes;
    plane.stride = std::max<std::size_t>(p == 0 ? stride : chroma_stride, plane.row_bytes);
    layout.bytes += plane.stride * shift_up(rows, p == 0 ? 0 : pixels.chroma_shift_y);
  }
  layout.band_bytes = layout.bytes;
  layout.bytes *= format.bands;
  return layout;
}

}  // namespace mjpegd
