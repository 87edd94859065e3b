#include "server/sources/decoder.h"

namespace mjpegd {

OpenedSource open_url(const SourceRequest& request) {
  // RTSP over UDP loses parts of large frames.
  return open_decoder({.url = request.location, .demuxer_options = {{"rtsp_flags", "prefer_tcp"}}},
                      request);
}

}  // namespace mjpegd
