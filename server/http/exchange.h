#pragma once

#include <optional>

#include "server/http/request.h"
#include "server/http/response.h"
#include "server/net/connection.h"
#include "server/net/service.h"

namespace mjpegd {

/// A request that has been let in, as its handler sees it.
struct Exchange {
  Connection& connection;
  const Request& request;
  const Service& service;
  std::optional<std::string> name;  ///< What stands for the * of the route's path.
  std::string cors_headers;         ///< For a handler that writes its own head.

  /// The named stream; without a name, the one that other servers' URLs stand for. Or null.
  [[nodiscard]] std::shared_ptr<Stream> stream() const {
    return name ? service.hub.find(*name) : service.hub.find_main();
  }

  [[nodiscard]] Response no_such_stream() const {
    return error_response(404, "not_found",
                          name
                              ? concat("there is no stream ", quote(*name), ": /streams lists them")
                              : "this URL is for the stream default or the only one: see /streams");
  }
};

/// The response to send; or nothing, if the handler has used the connection up.
using Answer = Task<std::optional<Response>>;

}  // namespace mjpegd
