#pragma once

#include <algorithm>
#include <cstddef>

#include "encoder/base/arithmetic.h"
#include "encoder/base/frame_format.h"

namespace mjpegd {

struct Area {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// An extent cut into tiles, which are numbered in rows.
struct Tiles {
  Size extent;
  Size tile;

  [[nodiscard]] MJPEGD_SHARED constexpr int across() const {
    return divide_up(extent.width, tile.width);
  }
  [[nodiscard]] MJPEGD_SHARED constexpr int count() const {
    return across() * divide_up(extent.height, tile.height);
  }
  [[nodiscard]] MJPEGD_SHARED constexpr Area operator[](int index) const {
    const int x = index % across() * tile.width;
    const int y = index / across() * tile.height;
    return {x, y, std::min(tile.width, extent.width - x), std::min(tile.height, extent.height - y)};
  }
};

/// The scratch memory that any step may use while it works on a tile of this size, whose sides are
/// even.
constexpr std::size_t scratch_bytes(Size tile) {
  constexpr std::size_t kLeast = 32 << 10;
  return std::max(kLeast, std::size_t{12} * (tile.width + 40) * (tile.height + 12));
}

}  // namespace mjpegd
