// RTSP, RTMP, UDP, and whatever else FFmpeg opens by name.

#include <fmt/core.h>

#include "server/sources/media_source.h"

namespace mjpegd {

OpenedSource open_url(const SourceRequest& request) {
  // FFmpeg hands no options on to the TLS beneath its RTSP.
  if (!request.authorities.empty() && lower(request.location).starts_with("rtsps:")) {
    return Error{Error::Code::bad_option,
                 fmt::format("can't verify the certificate of {}: leave --source-ca out, or reach "
                             "it through a TLS proxy",
                             redact(request.location))};
  }
  // RTSP over UDP loses parts of large frames.
  return open_media({.url = request.location, .options = {{"rtsp_flags", "prefer_tcp"}}}, request);
}

}  // namespace mjpegd
