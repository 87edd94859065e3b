#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace mjpegd {

/// Of the parts of one dotted key, and of brackets and braces inside each other.
inline constexpr int kMaxTomlDepth = 16;

/// The number of the first line that goes deeper. toml++ recurses once for each part of a key, with
/// no limit, so this must be asked before it parses.
std::optional<std::size_t> find_deep_nesting(std::string_view toml);

}  // namespace mjpegd
