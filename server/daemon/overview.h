#pragma once

#include <string>
#include <vector>

#include "server/config/config.h"

namespace mjpegd {

/// A line for each stream that the configuration names or that has a kept mask, with its source,
/// outputs, mask and who may watch it. A misspelt name shows as a stream of its own.
std::vector<std::string> describe_streams(const Config& config,
                                          const std::vector<StreamRules>& kept_masks);

}  // namespace mjpegd
