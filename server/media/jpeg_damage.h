#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace mjpegd {

/// Has libjpeg read all of a JPEG's scans. It gives that library's reason if any block is missing
/// or can't be read, and nothing if there is only padding or another quirk.
std::optional<std::string> find_jpeg_damage(std::span<const std::uint8_t> jpeg);

}  // namespace mjpegd
