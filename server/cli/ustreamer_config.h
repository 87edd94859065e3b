#pragma once

#include <string>

#include "server/cli/ustreamer_flags.h"
#include "server/config/config.h"

namespace mjpegd {

/// The daemon's configuration for those flags, which lie over the variables and `file`. Its
/// warnings name the flags that have no effect.
Result<Config> ustreamer_config(const UstreamerArguments& given, const std::string& file);

}  // namespace mjpegd
