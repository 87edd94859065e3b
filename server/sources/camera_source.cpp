#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "server/media/ffmpeg.h"
#include "server/sources/decoder.h"

namespace mjpegd {

bool is_camera(const std::string& location) {
  constexpr unsigned kVideo4LinuxMajor = 81;
  struct stat status{};
  return stat(location.c_str(), &status) == 0 && S_ISCHR(status.st_mode) &&
         major(status.st_rdev) == kVideo4LinuxMajor;
}

/// The options `size`, `rate` and `format` choose the camera's mode.
OpenedSource open_camera(const SourceRequest& request) {
  const InputOptions& options = request.options;
  Fields mode;
  if (const auto size = options.size)
    mode.push_back({"video_size", fmt::format("{}x{}", size->width, size->height)});
  if (const auto rate = options.rate)
    mode.push_back({"framerate", fmt::format("{}/{}", rate->numerator, rate->denominator)});
  if (options.pixels != nullptr) mode.push_back({"input_format", ffmpeg_name(*options.pixels)});
  return open_decoder({.url = request.location, .demuxer = "v4l2", .demuxer_options = mode},
                      request);
}

}  // namespace mjpegd
