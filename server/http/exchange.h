#pragma once

#include <memory>
#include <optional>

#include "server/http/request.h"
#include "server/http/response.h"
#include "server/net/connection.h"
#include "server/service/service.h"

namespace mjpegd {

class KeptEncoder;

/// A request that has been let in, as its handler sees it.
struct Exchange {
  Connection& connection;
  const Request& request;
  const Service& service;
  std::shared_ptr<KeptEncoder>& encoder;  ///< The connection's, from its last POST /encode.
  std::optional<std::string> name;        ///< What stands for the * of the route's path.
  std::string cors_headers;               ///< For a handler that writes its own head.
  std::optional<Error> over_limit;        ///< Set if the connection is over the limit on them.
  Right needs = Right::view;              ///< What its route needs, if that needs anything.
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

  /// The text of a body that should be JSON. It is empty if the request has none.
  [[nodiscard]] Task<Result<std::string>> read_json() const {
    constexpr std::size_t kMaxJsonBody = 16384;
    Body body(connection, request.body_extent());
    co_return co_await body.read_text(kMaxJsonBody);
  }
};

/// The response to send; or nothing, if the handler has used the connection up.
using Answer = Task<std::optional<Response>>;

}  // namespace mjpegd
