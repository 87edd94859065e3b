#pragma once

#include <string>
#include <string_view>

#include "server/config/config.h"

namespace mjpegd {

inline constexpr std::size_t kMaxConfigBytes = 1'000'000;

/// Flags as top-level keys, and a [streams.NAME] table for each stream. Each setting's origin has
/// `path` and its line. The keys and values themselves are checked by make_config().
Result<Layer> toml_layer(std::string_view text, const std::string& path);

}  // namespace mjpegd
