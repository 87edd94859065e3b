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
  Caller caller = {request.token, connection.on_this_machine, /*over_http=*/true,
                   is_trusted_host(request.provenance.host, service.allowed_hosts)
                       ? ""
                       : host_name(request.provenance.host)};
  /// As it was when the request came, so that a link stays one if the admin token changes.
  Role role = service.tokens.role_of(request.token);

  /// Fails unless its client has that right to that stream.
  [[nodiscard]] Result<> check(Right right, const std::string& stream) const {
    return service.tokens.check(right, caller, stream);
  }
  [[nodiscard]] bool may(Right right, const std::string& stream) const {
    return static_cast<bool>(check(right, stream));
  }
};

/// The response to send; or nothing, if the handler has used the connection up.
using Answer = Task<std::optional<Response>>;

}  // namespace mjpegd
