#pragma once

#include "server/net/connection.h"
#include "server/service/service.h"

namespace mjpegd {

/// Makes a connection that gave a wrong token wait for its refusal, without a place within the
/// limit on connections. If too many are waiting, it returns false at once, and the connection must
/// be closed as soon as it has its answer.
Task<bool> delay_wrong_token(Connection& connection, const Service& service);

}  // namespace mjpegd
