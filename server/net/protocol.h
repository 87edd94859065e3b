#pragma once

#include <functional>

#include "server/net/connection.h"

namespace mjpegd {

/// What is spoken on a port.
struct Protocol {
  std::function<Task<>(Connection&)> serve;
  /// Turns a connection away.
  std::function<Task<>(Connection&, const Error&)> refuse;
  /// If set, it gets the connections that are over the limit, with the reason to refuse them. It
  /// may serve a few all the same, and counts the others as refused.
  std::function<Task<>(Connection&, const Error&)> serve_over_limit;
  const TlsIdentity* tls = nullptr;  ///< If set, a peer that does not speak TLS is turned away.
};

}  // namespace mjpegd
