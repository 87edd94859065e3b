#include "encoder/settings.h"

#include <algorithm>
#include <string>

namespace mjpegd {

Result<> check_settings(const Settings& settings) {
  const char* fault = nullptr;
  if (settings.codec == Codec::jpeg) {
    if (settings.klt) fault = "klt is for the bands of JPEG 2000: give codec=j2k too";
    if (settings.lossless) fault = "baseline JPEG can't be lossless: give codec=j2k too";
  } else if (settings.lossless && (settings.max_bytes > 0 || settings.bitrate > 0)) {
    fault = "a lossless frame takes what it takes: leave out lossless, or max_bytes and bitrate";
  } else if (settings.lossless && settings.klt) {
    fault = "klt rounds its results, so it can't be lossless: leave one of them out";
  } else if (settings.sampling != Sampling::source) {
    fault = "JPEG 2000 keeps the samples as they came: give sampling=source, or codec=jpeg";
  } else if (settings.coding != Coding::standard || settings.restart != 0) {
    fault = "coding and restart are for JPEG only: leave them out, or give codec=jpeg";
  }
  if (fault == nullptr) return {};
  return Error{Error::Code::bad_option, fault};
}

Result<> check_settings(const Settings& settings, const FrameFormat& format) {
  if (settings.klt && format.bands == 1)
    return Error{Error::Code::bad_option,
                 "klt needs several bands: give bands=N, or leave klt out"};
  if (settings.klt && format.width * format.height < format.bands)
    return Error{Error::Code::bad_option,
                 "klt needs at least as many pixels as bands: leave it out"};
  if (settings.codec == Codec::j2k && settings.filters.any() && format.bands > 1)
    return Error{Error::Code::bad_option, "denoise and stabilize don't take bands: leave them out"};
  return check_settings(settings);
}

std::optional<std::int64_t> most_bytes(const Settings& settings, Ratio rate, double leeway) {
  constexpr std::int64_t kEndless = std::int64_t{1} << 40;  // More than any frame can take.
  if (settings.bitrate == 0 && settings.max_bytes == 0) return std::nullopt;
  const std::int64_t most =
      settings.max_bytes > 0 ? std::min(settings.max_bytes, kEndless) : kEndless;
  if (settings.bitrate == 0) return most;
  const double share =
      static_cast<double>(settings.bitrate) / 8 * rate.denominator / rate.numerator;
  return static_cast<std::int64_t>(std::min(share * leeway, static_cast<double>(most)));
}

Error too_large(std::size_t bytes, const Settings& settings) {
  return {Error::Code::does_not_fit, "a frame takes " + std::to_string(bytes) +
                                         " bytes at the lowest quality, and max_bytes is " +
                                         std::to_string(settings.max_bytes) +
                                         ": raise max_bytes or send a smaller picture"};
}

}  // namespace mjpegd
