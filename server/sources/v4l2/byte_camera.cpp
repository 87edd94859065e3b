#include "server/sources/v4l2/byte_camera.h"

#include <fmt/core.h>
#include <linux/videodev2.h>

#include <algorithm>
#include <array>

namespace mjpegd::v4l2 {
namespace {

struct FfmpegFormat {
  std::uint32_t fourcc;
  const char* demuxer;
  const char* pixels = nullptr;  ///< Only raw formats have this.
};

constexpr auto kFfmpegFormats = std::to_array<FfmpegFormat>({
    {V4L2_PIX_FMT_H264, "h264"},
    {V4L2_PIX_FMT_HEVC, "hevc"},
    {V4L2_PIX_FMT_MPEG4, "m4v"},
    {V4L2_PIX_FMT_YUV410, "rawvideo", "yuv410p"},
    {V4L2_PIX_FMT_RGB555, "rawvideo", "rgb555le"},
    {V4L2_PIX_FMT_RGB555X, "rawvideo", "rgb555be"},
});

}  // namespace

std::optional<std::uint32_t> ByteCamera::needed_format(Device& device, std::uint32_t buffer_type) {
  if (!list_modes(device, buffer_type, {}).empty()) return {};
  for (const std::uint32_t fourcc : list_formats(device, buffer_type)) {
    if (std::ranges::count(kFfmpegFormats, fourcc, &FfmpegFormat::fourcc) > 0) return fourcc;
  }
  return {};
}

Result<std::string> ByteCamera::start(std::uint32_t buffer_type, std::uint32_t fourcc,
                                      Fields& options) {
  constexpr std::uint32_t kBuffers = 8;
  const FfmpegFormat& format = *std::ranges::find(kFfmpegFormats, fourcc, &FfmpegFormat::fourcc);
  Mode mode = {fourcc, format.demuxer,
               setup_.options.size.value_or(current_mode(*device_, buffer_type).size)};
  if (setup_.options.rate) mode.rates = {*setup_.options.rate};
  const Result<GrantedFormat> granted = set_mode(*device_, buffer_type, mode);
  if (!granted) return granted.error();
  if (const std::optional<Ratio> rate = granted->tags.rate)
    options.push_back({"framerate", fmt::format("{}/{}", rate->numerator, rate->denominator)});
  if (format.pixels != nullptr) {
    const Size size = *granted->tags.size;
    options.push_back({"pixel_format", format.pixels});
    options.push_back({"video_size", fmt::format("{}x{}", size.width, size.height)});
  }
  const Result<> started = buffers_.emplace(*device_, buffer_type).start(kBuffers, setup_.limits);
  if (!started) return started.error();
  return std::string(format.demuxer);
}

Result<std::size_t> ByteCamera::read_more(const ReadSpace& space) {
  const auto deadline = std::chrono::steady_clock::now() + 2 * setup_.patience;
  while (unread_.empty()) {
    filled_.reset();
    if (setup_.stop) return interruption();
    if (const Result<> returned = buffers_->return_released(); !returned) return returned.error();
    if (device_->wait(kStopCheck).buffer) {
      Result<std::optional<BufferQueue::Filled>> taken = buffers_->take();
      if (!taken) return taken.error();
      filled_ = std::move(*taken);
      if (filled_ && !filled_->damaged) unread_ = text_of(filled_->planes[0]);
    }
    if (unread_.empty() && std::chrono::steady_clock::now() > deadline)
      return no_picture(*device_, 2 * setup_.patience);
  }
  const std::size_t count = fill_space(space, unread_);
  unread_.remove_prefix(count);
  return count;
}

}  // namespace mjpegd::v4l2
