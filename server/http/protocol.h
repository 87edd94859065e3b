#pragma once

#include "server/net/protocol.h"
#include "server/service/service.h"

namespace mjpegd {

/// The routes of docs/http.md, over HTTP/1.0 and 1.1.
Protocol http_protocol(const Service& service);

}  // namespace mjpegd
