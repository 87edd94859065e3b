#include "server/sources/v4l2/modes.h"

#include <fmt/core.h>
#include <linux/videodev2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

namespace mjpegd::v4l2 {
namespace {

struct KnownFormat {
  std::string_view
      fourccs;  ///< Four letters each. Some have a second for planes in separate buffers.
  std::string_view name;
};

/// Those that encode fastest and smallest come first.
constexpr auto kKnownFormats = std::to_array<KnownFormat>({
    {"NV12NM12", "nv12"},       {"YU12YM12", "i420"},       {"NV21NM21", "nv21"},
    {"YV12YM21", "yv12"},       {"YUYV", "yuyv"},           {"UYVY", "uyvy"},
    {"YVYU", "yvyu"},           {"NV16NM16", "nv16"},       {"NV61NM61", "nv61"},
    {"422PYM16", "i422"},       {"NV24", "nv24"},           {"NV42", "nv42"},
    {"YM24", "i444"},           {"P010", "p010"},           {"RGB3", "rgb24"},
    {"BGR3", "bgr24"},          {"XR24AR24BGR4", "bgra"},   {"XB24AB24", "rgba"},
    {"BX24BA24RGB4", "argb"},   {"RX24RA24", "abgr"},       {"411P", "i411"},
    {"RGBP", "rgb565le"},       {"RGBR", "rgb565be"},       {"MJPGJPEG", "mjpeg"},
    {"BA81", "bayer_bggr8"},    {"GBRG", "bayer_gbrg8"},    {"GRBG", "bayer_grbg8"},
    {"RGGB", "bayer_rggb8"},    {"BYR2", "bayer_bggr16le"}, {"GB16", "bayer_gbrg16le"},
    {"GR16", "bayer_grbg16le"}, {"RG16", "bayer_rggb16le"}, {"GREY", "gray"},
    {"Y10 ", "gray10le"},       {"Y12 ", "gray12le"},       {"Y16 Z16 ", "gray16le"},
    {"Y16\xA0", "gray16be"},
});

constexpr auto kFfmpegFormats = std::to_array<FfmpegFormat>({
    {V4L2_PIX_FMT_H264, "h264"},
    {V4L2_PIX_FMT_HEVC, "hevc"},
    {V4L2_PIX_FMT_MPEG4, "m4v"},
    {V4L2_PIX_FMT_YUV410, "rawvideo", "yuv410p"},
    {V4L2_PIX_FMT_RGB555, "rawvideo", "rgb555le"},
    {V4L2_PIX_FMT_RGB555X, "rawvideo", "rgb555be"},
});

/// A driver that never says "no more" is not asked for ever.
constexpr std::uint32_t kMostEntries = 256;

const KnownFormat* find_known(std::uint32_t fourcc) {
  const std::string_view letters(reinterpret_cast<const char*>(&fourcc), sizeof fourcc);
  for (const KnownFormat& known : kKnownFormats) {
    for (std::size_t at = 0; at < known.fourccs.size(); at += letters.size()) {
      if (known.fourccs.substr(at, letters.size()) == letters) return &known;
    }
  }
  return nullptr;
}

double per_second(Ratio rate) { return 1.0 * rate.numerator / rate.denominator; }

int nearest_step(int wanted, std::uint32_t least, std::uint32_t most, std::uint32_t step) {
  const std::uint32_t within = std::min(std::max<std::uint32_t>(wanted, least), most);
  return static_cast<int>(within - (within - least) % std::max(step, 1U));
}

std::vector<std::uint32_t> list_formats(Device& device, std::uint32_t buffer_type) {
  std::vector<std::uint32_t> formats;
  v4l2_fmtdesc entry = {.type = buffer_type};
  for (; entry.index < kMostEntries && device.call(VIDIOC_ENUM_FMT, &entry) == 0; ++entry.index)
    formats.push_back(entry.pixelformat);
  return formats;
}

std::vector<Size> list_sizes(Device& device, std::uint32_t fourcc, Size wanted) {
  std::vector<Size> sizes;
  v4l2_frmsizeenum entry = {.pixel_format = fourcc};
  for (; entry.index < kMostEntries && device.call(VIDIOC_ENUM_FRAMESIZES, &entry) == 0;
       ++entry.index) {
    const v4l2_frmsize_stepwise& range = entry.stepwise;
    if (entry.type != V4L2_FRMSIZE_TYPE_DISCRETE) {
      return {{nearest_step(wanted.width, range.min_width, range.max_width, range.step_width),
               nearest_step(wanted.height, range.min_height, range.max_height, range.step_height)}};
    }
    sizes.push_back(
        {static_cast<int>(entry.discrete.width), static_cast<int>(entry.discrete.height)});
  }
  if (sizes.empty()) sizes.push_back(wanted);
  return sizes;
}

std::vector<Ratio> list_rates(Device& device, std::uint32_t fourcc, Size size, Ratio wanted) {
  std::vector<Ratio> rates;
  const auto add = [&](v4l2_fract period) {
    if (const std::optional<Ratio> rate = rate_of_period(period.numerator, period.denominator))
      rates.push_back(*rate);
  };
  v4l2_frmivalenum entry = {.pixel_format = fourcc,
                            .width = static_cast<std::uint32_t>(size.width),
                            .height = static_cast<std::uint32_t>(size.height)};
  for (; entry.index < kMostEntries && device.call(VIDIOC_ENUM_FRAMEINTERVALS, &entry) == 0;
       ++entry.index) {
    if (entry.type == V4L2_FRMIVAL_TYPE_DISCRETE) {
      add(entry.discrete);
      continue;
    }
    add(entry.stepwise.min);
    add(entry.stepwise.max);
    if (rates.size() == 2 && per_second(rates[0]) > per_second(wanted) &&
        per_second(wanted) > per_second(rates[1]))
      rates.push_back(wanted);
    break;
  }
  std::ranges::sort(rates, std::greater(), per_second);
  return rates;
}

/// Less is better.
auto distance(const Mode& mode, const Wish& wish) {
  const PixelFormat* pixels = find_pixel_format(mode.format);
  // Grey and Bayer modes beside colour ones are the sensor's own, and look poor.
  const bool unprocessed = pixels != nullptr && (pixels->family == PixelFormat::Family::gray ||
                                                 pixels->packing == PixelFormat::Packing::bayer);
  const bool fast_enough = mode.rates.empty() || reaches(mode.rates[0], wish.rate);
  return std::tuple(
      !wish.format.empty() && mode.format != wish.format,
      std::abs(mode.size.width - wish.size.width) + std::abs(mode.size.height - wish.size.height),
      unprocessed, fast_enough ? 0 : per_second(wish.rate) - per_second(mode.rates[0]),
      find_known(mode.fourcc),
      // On a Raspberry Pi, JPEG is the slow port for stills, and MJPG the one for video.
      mode.fourcc == V4L2_PIX_FMT_JPEG);
}

}  // namespace

std::string format_name(std::uint32_t fourcc) {
  const KnownFormat* known = find_known(fourcc);
  if (known == nullptr) return "";
  const PixelFormat* pixels = find_pixel_format(known->name);
  return std::string(pixels != nullptr ? pixels->name : known->name);
}

const FfmpegFormat* find_ffmpeg_format(Device& device, std::uint32_t buffer_type) {
  for (const std::uint32_t fourcc : list_formats(device, buffer_type)) {
    const auto* found = std::ranges::find(kFfmpegFormats, fourcc, &FfmpegFormat::fourcc);
    if (found != kFfmpegFormats.end()) return found;
  }
  return nullptr;
}

std::vector<Mode> list_modes(Device& device, std::uint32_t buffer_type, const Wish& wish) {
  std::vector<Mode> modes;
  for (const std::uint32_t fourcc : list_formats(device, buffer_type)) {
    if (find_known(fourcc) == nullptr) continue;
    for (const Size size : list_sizes(device, fourcc, wish.size))
      modes.push_back(
          {fourcc, format_name(fourcc), size, list_rates(device, fourcc, size, wish.rate)});
  }
  return modes;
}

Mode choose_mode(const std::vector<Mode>& modes, const Wish& wish) {
  Mode best =
      *std::ranges::min_element(modes, {}, [&](const Mode& mode) { return distance(mode, wish); });
  if (best.rates.empty()) return best;
  Ratio chosen = best.rates[0];
  for (const Ratio rate : best.rates) {
    const bool nearer = std::abs(per_second(rate) - per_second(wish.rate)) <
                        std::abs(per_second(chosen) - per_second(wish.rate));
    if (nearer && reaches(rate, wish.rate)) chosen = rate;
  }
  best.rates = {chosen};
  return best;
}

bool reaches(Ratio rate, Ratio wanted) { return per_second(rate) >= 0.98 * per_second(wanted); }

std::optional<Ratio> rate_of_period(std::uint32_t numerator, std::uint32_t denominator) {
  if (std::min(numerator, denominator) == 0 || std::max(numerator, denominator) > INT32_MAX)
    return {};
  return reduce({static_cast<int>(denominator), static_cast<int>(numerator)});
}

Mode current_mode(Device& device, std::uint32_t buffer_type) {
  v4l2_format format = {.type = buffer_type};
  device.call(VIDIOC_G_FMT, &format);
  // Both kinds of format start with these.
  const v4l2_pix_format& start = format.fmt.pix;
  return {start.pixelformat,
          format_name(start.pixelformat),
          {static_cast<int>(start.width), static_cast<int>(start.height)}};
}

std::string show_rate(Ratio rate) { return fmt::format("{:.4g}", per_second(rate)); }

}  // namespace mjpegd::v4l2
