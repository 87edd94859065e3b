#pragma once

#include "server/net/protocol.h"
#include "server/service/service.h"

namespace mjpegd {

/// Plain Y4M, or a hello and what follows it: see docs/protocol.md.
Protocol tcp_protocol(const Service& service);

/// A stream's own port, for bare raw frames or Y4M. It needs no token, and never writes.
Protocol listen_protocol(const Service& service, const std::string& name);

}  // namespace mjpegd
