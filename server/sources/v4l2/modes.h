#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/keys/input_format.h"
#include "server/sources/v4l2/device.h"

namespace mjpegd::v4l2 {

/// A pixel format and a size that a device lists.
struct Mode {
  std::uint32_t fourcc = 0;
  std::string format;  ///< As the key `format` has it.
  Size size;
  std::vector<Ratio> rates;  ///< The fastest comes first. Empty if the device does not say.

  [[nodiscard]] bool has_pixels_of(const Mode& other) const {
    return fourcc == other.fourcc && size == other.size;
  }
};

struct Wish {
  Size size;
  Ratio rate = {30, 1};
  std::string format;  ///< Empty for any.
};

/// Our name for a V4L2 pixel format. Empty if we can't take it.
std::string format_name(std::uint32_t fourcc);

/// A format that only FFmpeg reads, with FFmpeg's names for it.
struct FfmpegFormat {
  std::uint32_t fourcc;
  const char* demuxer;
  const char* pixels = nullptr;  ///< Only raw formats have this.
};

/// The first such format that a device lists. It is null if there is none.
const FfmpegFormat* find_ffmpeg_format(Device& device, std::uint32_t buffer_type);

/// A device's modes, in the formats that we take. A range of sizes or rates is given as what is
/// nearest to the wish.
std::vector<Mode> list_modes(Device& device, std::uint32_t buffer_type, const Wish& wish);

/// The mode that is nearest to the format, then the size, then the rate that is wished for. Among
/// equals it is a raw one, which has lost nothing yet. It has one rate at most. `modes` is not
/// empty.
Mode choose_mode(const std::vector<Mode>& modes, const Wish& wish);

/// Whether `rate` is at least `wanted`, as 29.97 is for 30.
bool reaches(Ratio rate, Ratio wanted);

/// For a period in seconds, as drivers give it. Nothing if that is no period.
std::optional<Ratio> rate_of_period(std::uint32_t numerator, std::uint32_t denominator);

/// What the device is set to, with no rates. Its `format` is empty if we can't take that.
Mode current_mode(Device& device, std::uint32_t buffer_type);

/// Frames a second, for people.
std::string show_rate(Ratio rate);

}  // namespace mjpegd::v4l2
