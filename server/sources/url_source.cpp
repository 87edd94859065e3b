// RTSP, RTMP, UDP, and whatever else FFmpeg opens by name.

#include <utility>

#include "server/sources/ffmpeg_rules.h"
#include "server/sources/media_source.h"

namespace mjpegd {

OpenedSource open_url(const SourceRequest& request) {
  Result<Fields> options = protocol_options(request);
  if (!options) return options.error();
  // RTSP over UDP loses parts of large frames.
  options->push_back({"rtsp_flags", "prefer_tcp"});
  return open_media(
      {.origin = request.location.is_url() ? MediaInput::Origin::server : MediaInput::Origin::file,
       .location = request.location,
       .options = std::move(*options)},
      request);
}

}  // namespace mjpegd
