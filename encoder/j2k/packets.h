#pragma once

#include <span>
#include <vector>

#include "encoder/j2k/layout.h"

namespace mjpegd::j2k {

/// What the codestream holds of a block.
struct Kept {
  int planes = 0;
  int passes = 0;
  int bytes = 0;
};

/// The headers of all packets, T.800 B.10. Each is followed by the codes of its blocks.
struct PacketHeaders {
  struct End {
    std::size_t byte;
    int block;
  };

  PacketHeaders(const Layout& layout, std::span<const Kept> blocks);

  std::vector<std::uint8_t> bytes;
  std::vector<End> ends;
  std::int64_t total = 0;  ///< The bytes of the headers and of the blocks' codes.
};

}  // namespace mjpegd::j2k
