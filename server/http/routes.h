#pragma once

#include <optional>

#include "server/http/request.h"
#include "server/http/response.h"
#include "server/net/connection.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// The response to send; or nothing, if the handler has used the connection up.
using Answer = Task<std::optional<Response>>;

/// Runs the handler that the request's method and path choose.
Answer route(Connection& connection, const Request& request, Hub& hub);

}  // namespace mjpegd
