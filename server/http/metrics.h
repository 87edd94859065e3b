#pragma once

#include <string>
#include <vector>

#include "server/net/limits.h"
#include "server/stream/output.h"

namespace mjpegd {

struct Readings {
  std::vector<StreamStatus> streams;
  std::vector<OutputStatus> outputs;
  ConnectionCounts connections;
  const MemoryBudget* memory = nullptr;
  std::string backend;
};

/// In Prometheus's text format.
std::string metrics_text(const Readings& readings);

}  // namespace mjpegd
