#include "encoder/j2k/packets.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <utility>

#include "encoder/base/arithmetic.h"

namespace mjpegd::j2k {
namespace {

/// Writes the bits of a packet's header. A byte after FF has only seven.
class HeaderBits {
 public:
  explicit HeaderBits(std::vector<std::uint8_t>& out) : out_(out) {}

  void put(unsigned value, int count = 1) {
    while (count-- > 0) {
      if (room_ == 0) open_byte();
      out_.back() |= (value >> count & 1) << --room_;
    }
  }

  void finish() {
    if (out_.back() == 0xFF) open_byte();
  }

 private:
  void open_byte() {
    room_ = !out_.empty() && out_.back() == 0xFF ? 7 : 8;
    out_.push_back(0);
  }

  std::vector<std::uint8_t>& out_;
  int room_ = 0;
};

/// The tag tree of T.800 B.10.2. Each node holds the least value below it.
class TagTree {
 public:
  explicit TagTree(Size leaves) {
    for (int level = 0; levels_.empty() || levels_.back().first + 1 < std::ssize(nodes_); ++level) {
      levels_.push_back({static_cast<int>(nodes_.size()), shift_up(leaves.width, level)});
      nodes_.resize(nodes_.size() +
                    std::size_t{1} * levels_.back().across * shift_up(leaves.height, level));
    }
  }

  void set(int x, int y, int value) {
    for (int level = 0; level < std::ssize(levels_); ++level)
      node(level, x, y).value = std::min(node(level, x, y).value, value);
  }

  /// Tells a leaf's value, or that it is no less than `limit`.
  void tell(HeaderBits& bits, int x, int y, int limit) {
    int least = 0;
    for (int level = static_cast<int>(levels_.size()) - 1; level >= 0; --level) {
      Node& here = node(level, x, y);
      for (least = std::max(least, here.least); least < std::min(limit, here.value); ++least)
        bits.put(0);
      if (least < limit && !std::exchange(here.told, true)) bits.put(1);
      here.least = least;
    }
  }

 private:
  struct Node {
    int value = INT_MAX;
    int least = 0;  ///< As far as the decoder knows.
    bool told = false;
  };
  struct Level {
    int first;
    int across;
  };

  Node& node(int level, int x, int y) {
    return nodes_[levels_[level].first + (y >> level) * levels_[level].across + (x >> level)];
  }

  std::vector<Level> levels_;
  std::vector<Node> nodes_;
};

/// Writes a block's number of passes (table B.4) and its length (B.10.7).
void put_passes_and_length(HeaderBits& bits, const Kept& block) {
  const auto passes = static_cast<unsigned>(block.passes);
  if (passes <= 2) {
    bits.put(2 * (passes - 1), block.passes);
  } else if (passes <= 5) {
    bits.put(0b1100 | (passes - 3), 4);
  } else if (passes <= 36) {
    bits.put(0x1E0 | (passes - 6), 9);
  } else {
    bits.put(0xFF80 | (passes - 37), 16);
  }
  int width = 2 + static_cast<int>(std::bit_width(passes));
  for (; block.bytes >> width != 0; ++width) bits.put(1);
  bits.put(0);
  bits.put(block.bytes, width);
}

void put_band(HeaderBits& bits, const Band& band, std::span<const Kept> blocks) {
  const int across = band.blocks.width;
  const int count = band.end_block() - band.first_block;
  TagTree first_layers(band.blocks);
  TagTree empty_planes(band.blocks);
  for (int i = 0; i < count; ++i) {
    if (blocks[i].passes == 0) continue;
    first_layers.set(i % across, i / across, 0);
    empty_planes.set(i % across, i / across, band.planes - blocks[i].planes);
  }
  for (int i = 0; i < count; ++i) {
    first_layers.tell(bits, i % across, i / across, 1);
    if (blocks[i].passes == 0) continue;
    empty_planes.tell(bits, i % across, i / across, INT_MAX);
    put_passes_and_length(bits, blocks[i]);
  }
}

}  // namespace

PacketHeaders::PacketHeaders(const Layout& layout, std::span<const Kept> blocks) {
  for (std::span<const Band> rest = layout.bands; !rest.empty();) {
    const std::span<const Band> bands = rest.first(rest[0].orientation == 0 ? 1 : 3);
    rest = rest.subspan(bands.size());
    const std::int64_t before = total;
    for (int i = bands[0].first_block; i < bands.back().end_block(); ++i) total += blocks[i].bytes;
    HeaderBits bits(bytes);
    bits.put(total > before ? 1 : 0);
    for (const Band& band : total > before ? bands : bands.first(0))
      put_band(bits, band, blocks.subspan(band.first_block));
    bits.finish();
    ends.push_back({bytes.size(), bands.back().end_block()});
  }
  total += std::ssize(bytes);
}

}  // namespace mjpegd::j2k
