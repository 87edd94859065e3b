#pragma once

#include "server/net/event_loop.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// Plain Y4M, or a hello and what follows it: see docs/protocol.md.
Protocol tcp_protocol(Hub& hub);

}  // namespace mjpegd
