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
  std::size_t peers = 0;
  std::size_t relays = 0;
  const MemoryBudget* memory = nullptr;
  std::string backend;
};

/// In Prometheus's text format.
std::string metrics_text(const Readings& readings);

}  // namespace mjpegd
