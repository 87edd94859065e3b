#pragma once

#include <functional>
#include <string>

#include "server/config/config.h"

namespace mjpegd {

struct ServeCommand {
  Config config;
  std::string file;  ///< Of the configuration, if there is one.
  /// Reads that again, under the same flags and variables.
  std::function<Result<Config>()> reread;
  bool check_only = false;
  std::function<void(const Hub&)> on_tick;  ///< If it is set, it runs twice a second.
};

/// Runs the daemon until a signal ends it, or only checks its configuration.
Result<> run(const ServeCommand& command);

}  // namespace mjpegd
