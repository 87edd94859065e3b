#pragma once

#include <string>

#include "server/http/exchange.h"

namespace mjpegd {

/// In Prometheus's text format.
std::string metrics_text(const Exchange& exchange);

}  // namespace mjpegd
