#pragma once

#include <memory>

#include "server/http/request.h"
#include "server/http/response.h"
#include "server/net/connection.h"
#include "server/stream/rendition.h"

namespace mjpegd {

/// The newest frame. It waits a while if the stream has had none yet.
Task<Response> take_snapshot(Connection& connection, std::shared_ptr<Rendition> rendition);

/// Answers with a multipart body, until the viewer leaves or the stream is closed. Each part is the
/// newest frame at the moment when the viewer can take one.
Task<> play_video(Connection& connection, const Request& request,
                  std::shared_ptr<Rendition> rendition);

}  // namespace mjpegd
