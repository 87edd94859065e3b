#pragma once

#include <string>

#include "server/service/service.h"

namespace mjpegd {

/// In Prometheus's text format.
std::string metrics_text(const Service& service);

}  // namespace mjpegd
