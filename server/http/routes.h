#pragma once

#include "server/http/exchange.h"

namespace mjpegd {

/// Checks the request's token and origin, and runs the handler that its method and path choose.
Answer route(Connection& connection, const Request& request, const Service& service,
             const std::optional<Error>& over_limit, std::shared_ptr<KeptEncoder>& encoder);

/// Whether it is a probe's or the admin's, and so is answered even at the limit on connections.
bool is_served_over_limit(const Request& request, const Service& service);

}  // namespace mjpegd
