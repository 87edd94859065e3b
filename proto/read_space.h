#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace mjpegd {

/// Two places to read into, in order, as for readv. Either may be empty.
using ReadSpace = std::array<std::span<std::uint8_t>, 2>;

/// Copies as many of `bytes` as fit, and returns how many.
inline std::size_t fill_space(const ReadSpace& space, std::string_view bytes) {
  std::size_t copied = 0;
  for (const std::span<std::uint8_t> part : space) {
    const std::string_view piece = bytes.substr(copied, part.size());
    std::copy(piece.begin(), piece.end(), part.begin());
    copied += piece.size();
  }
  return copied;
}

}  // namespace mjpegd
