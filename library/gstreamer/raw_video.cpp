#include "library/gstreamer/raw_video.h"

#include <algorithm>
#include <array>

namespace mjpegd::gst {
namespace {

struct RawFormat {
  GstVideoFormat gstreamer;
  const char* name;
};

/// The quickest to encode come first, since that is the order in which they are negotiated.
// clang-format off
constexpr std::array<RawFormat, 35> kFormats = {{
    {GST_VIDEO_FORMAT_I420, "i420"}, {GST_VIDEO_FORMAT_YV12, "yv12"}, {GST_VIDEO_FORMAT_NV12, "nv12"},
    {GST_VIDEO_FORMAT_NV21, "nv21"}, {GST_VIDEO_FORMAT_YUY2, "yuyv"}, {GST_VIDEO_FORMAT_UYVY, "uyvy"},
    {GST_VIDEO_FORMAT_YVYU, "yvyu"}, {GST_VIDEO_FORMAT_Y42B, "i422"}, {GST_VIDEO_FORMAT_NV16, "nv16"},
    {GST_VIDEO_FORMAT_NV61, "nv61"}, {GST_VIDEO_FORMAT_Y41B, "i411"}, {GST_VIDEO_FORMAT_Y444, "i444"},
    {GST_VIDEO_FORMAT_NV24, "nv24"}, {GST_VIDEO_FORMAT_RGB, "rgb24"}, {GST_VIDEO_FORMAT_BGR, "bgr24"},
    {GST_VIDEO_FORMAT_RGBx, "rgba"}, {GST_VIDEO_FORMAT_BGRx, "bgra"}, {GST_VIDEO_FORMAT_xRGB, "argb"},
    {GST_VIDEO_FORMAT_xBGR, "abgr"}, {GST_VIDEO_FORMAT_RGBA, "rgba"}, {GST_VIDEO_FORMAT_BGRA, "bgra"},
    {GST_VIDEO_FORMAT_ARGB, "argb"}, {GST_VIDEO_FORMAT_ABGR, "abgr"}, {GST_VIDEO_FORMAT_GBR, "gbrp"},
    {GST_VIDEO_FORMAT_P010_10LE, "p010"}, {GST_VIDEO_FORMAT_I420_10LE, "yuv420p10le"},
    {GST_VIDEO_FORMAT_I422_10LE, "yuv422p10le"}, {GST_VIDEO_FORMAT_Y444_10LE, "yuv444p10le"},
    {GST_VIDEO_FORMAT_I420_12LE, "yuv420p12le"}, {GST_VIDEO_FORMAT_I422_12LE, "yuv422p12le"},
    {GST_VIDEO_FORMAT_Y444_12LE, "yuv444p12le"}, {GST_VIDEO_FORMAT_RGB16, "rgb565le"},
    {GST_VIDEO_FORMAT_GRAY8, "gray"}, {GST_VIDEO_FORMAT_GRAY16_LE, "gray16le"},
    {GST_VIDEO_FORMAT_GRAY16_BE, "gray16be"}}};
// clang-format on

std::string fraction(int numerator, int denominator) {
  return std::to_string(numerator) + "/" + std::to_string(denominator);
}

const char* matrix_key(GstVideoColorMatrix matrix) {
  if (matrix == GST_VIDEO_COLOR_MATRIX_BT601 || matrix == GST_VIDEO_COLOR_MATRIX_FCC)
    return " matrix=601";
  if (matrix == GST_VIDEO_COLOR_MATRIX_BT709 || matrix == GST_VIDEO_COLOR_MATRIX_SMPTE240M)
    return " matrix=709";
  return matrix == GST_VIDEO_COLOR_MATRIX_BT2020 ? " matrix=2020" : "";
}

}  // namespace

GstCaps* raw_video_caps() {
  std::string names;
  for (const RawFormat& format : kFormats)
    names.append(names.empty() ? "" : ", ").append(gst_video_format_to_string(format.gstreamer));
  const std::string caps = "video/x-raw, format = (string) { " + names +
                           " }, width = (int) [ 1, 16384 ], height = (int) [ 1, 16384 ], "
                           "framerate = (fraction) [ 0, max ]";
  return gst_caps_from_string(caps.c_str());
}

std::string input_keys(const GstVideoInfo& info) {
  const auto* format =
      std::ranges::find(kFormats, GST_VIDEO_INFO_FORMAT(&info), &RawFormat::gstreamer);
  std::string keys = "size=" + std::to_string(info.width) + "x" + std::to_string(info.height) +
                     " format=" + (format == kFormats.end() ? "unknown" : format->name);
  if (info.fps_n > 0) keys += " rate=" + fraction(info.fps_n, info.fps_d);
  if (info.par_n > 0) keys += " pixel_aspect=" + fraction(info.par_n, info.par_d);
  if (info.colorimetry.range != GST_VIDEO_COLOR_RANGE_UNKNOWN)
    keys +=
        info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255 ? " range=full" : " range=limited";
  if (GST_VIDEO_INFO_IS_YUV(&info)) keys += matrix_key(info.colorimetry.matrix);
  return keys;
}

bool is_interlaced(const GstVideoInfo& info, GstBuffer* buffer) {
  if (info.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED)
    return GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  return info.interlace_mode != GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
}

bool needs_tone_mapping(const GstVideoInfo& info, const std::string& options) {
  const GstVideoTransferFunction curve = info.colorimetry.transfer;
  if (curve != GST_VIDEO_TRANSFER_SMPTE2084 && curve != GST_VIDEO_TRANSFER_ARIB_STD_B67)
    return false;
  std::string rest = options;
  return !take_option(rest, "tonemap=off");
}

bool take_option(std::string& options, const std::string& word) {
  const std::size_t at = (" " + options + " ").find(" " + word + " ");
  if (at != std::string::npos) options.erase(at, word.size());
  return at != std::string::npos;
}

MappedFrame::MappedFrame(const GstVideoInfo& info, GstBuffer* buffer)
    : mapped_(gst_video_frame_map(&frame_, &info, buffer, GST_MAP_READ) != 0) {
  for (guint p = 0; mapped_ && p < GST_VIDEO_FRAME_N_PLANES(&frame_); ++p) {
    // Without a video meta, one mapping holds all the planes.
    const GstMapInfo& map = frame_.map[frame_.meta != nullptr ? p : 0];
    const auto* data = static_cast<const guint8*>(frame_.data[p]);
    const int stride = GST_VIDEO_FRAME_PLANE_STRIDE(&frame_, p);
    if (stride <= 0 || data < map.data || data > map.data + map.size) {
      planes_.clear();
      break;
    }
    planes_.push_back({data, static_cast<std::size_t>(map.data + map.size - data),
                       static_cast<std::size_t>(stride)});
  }
}

MappedFrame::~MappedFrame() {
  if (mapped_) gst_video_frame_unmap(&frame_);
}

}  // namespace mjpegd::gst
