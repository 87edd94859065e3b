#include "encoder/settings.h"

#include <algorithm>
#include <string>

#include "encoder/codecs.h"

namespace mjpegd {

Result<> check_settings(const Settings& settings) {
  const char* fault = codec_info(settings.codec).find_fault(settings);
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
  if (codec_info(settings.codec).keeps_samples && settings.filters.any() && format.bands > 1)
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
  return {Error::Code::does_not_fit,
          "a frame does not fit in max_bytes: it takes " + std::to_string(bytes) +
              " bytes at the lowest quality, and max_bytes is " +
              std::to_string(settings.max_bytes) + "; raise max_bytes or send a smaller picture"};
}

}  // namespace mjpegd
