#pragma once

#include <string>

#include "encoder/base/result.h"
#include "encoder/base/text.h"

namespace mjpegd {

/// Sets top-level keys in a configuration file, which is made if need be. All its other lines stay.
/// With no settings, it only finds out whether it could.
Result<> save_settings(const std::string& path, const Fields& settings);

}  // namespace mjpegd
