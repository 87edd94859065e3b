#pragma once

#include "server/net/event_loop.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// The routes of docs/http.md, over HTTP/1.0 and 1.1.
Protocol http_protocol(Hub& hub);

}  // namespace mjpegd
