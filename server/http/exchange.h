#pragma once

#include <optional>

#include "server/http/request.h"
#include "server/http/response.h"
#include "server/net/connection.h"
#include "server/service/service.h"

namespace mjpegd {

/// A request that has been let in, as its handler sees it.
struct Exchange {
  Connection& connection;
  const Request& request;
  const Service& service;
  std::optional<std::string> name;  ///< What stands for the * of the route's path.
  std::string cors_headers;         ///< For a handler that writes its own head.
  std::optional<Error> over_limit;  ///< Set if the connection is over the limit on them.
  Right needs = Right::view;        ///< What its route needs, if that needs anything.
  /// As it was when the request came, so that a link stays one if the admin token changes.
  Role role = service.tokens.role_of(request.token);

  /// Whether its token gives that right to that stream.
  [[nodiscard]] bool may(Right right, const std::string& stream) const {
    return static_cast<bool>(service.tokens.check(right, request.token, stream));
  }
};

/// The response to send; or nothing, if the handler has used the connection up.
using Answer = Task<std::optional<Response>>;

}  // namespace mjpegd
