// The sources that the FFmpeg module reads.

#include "server/sources/media_source.h"

#include <utility>

#include "server/log/errors.h"
#include "server/modules/modules.h"
#include "server/net/url.h"

namespace mjpegd {

OpenedSource open_media(MediaInput input, const SourceRequest& request, ByteInput* file) {
  const FfmpegModule* ffmpeg =
      TRY(load_ffmpeg("an input that is not Y4M, plain JPEGs, or raw frames of a given size"));
  return ffmpeg->open_media(std::move(input), request, file);
}

OpenedSource open_url(const SourceRequest& request) {
  const Locator& location = request.location;
  if (const Result<> escaped = check_password_is_escaped(location.in_full());
      !escaped && location.is_url()) {
    return Error{escaped.error().code,
                 fmt::format("can't open {}: {}", location.shown(), escaped.error().message)};
  }
  const Result<const FfmpegModule*> ffmpeg = load_ffmpeg(location.shown());
  if (ffmpeg) return (*ffmpeg)->open_url(request);
  if (location.is_url()) return ffmpeg.error();
  // FFmpeg takes some names that are no files, such as patterns, but a typing error is more likely.
  return errors::io("can't open {}: No such file or directory", location.shown());
}

Result<> check_url(const SourceRequest& request) {
  if (!request.location.is_url()) return {};
  const Result<const FfmpegModule*> ffmpeg = load_ffmpeg(request.location.shown());
  const Result<Fields> allowed = ffmpeg ? (*ffmpeg)->protocol_options(request) : ffmpeg.error();
  return allowed ? Result<>() : allowed.error();
}

}  // namespace mjpegd
