#pragma once

#include <functional>

#include "server/net/connection.h"

namespace mjpegd {

/// What is spoken on a port.
struct Protocol {
  std::function<Task<>(Connection&)> serve;
  /// Turns a connection away.
  std::function<Task<>(Connection&, const Error&)> refuse;
  const TlsIdentity* tls = nullptr;  ///< If set, a peer that does not speak TLS is turned away.
};

}  // namespace mjpegd
