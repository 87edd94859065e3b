#pragma once

#include <optional>
#include <string_view>

namespace mjpegd {

/// A file of this folder, built into the program.
struct WebAsset {
  std::string_view content_type;
  std::string_view text;
};

std::optional<WebAsset> find_web_asset(std::string_view name);

}  // namespace mjpegd
