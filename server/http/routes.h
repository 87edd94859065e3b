#pragma once

#include "server/http/exchange.h"

namespace mjpegd {

/// Checks the request's token and origin, and runs the handler that its method and path choose.
Answer route(Connection& connection, const Request& request, const Service& service);

}  // namespace mjpegd
