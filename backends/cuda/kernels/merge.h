#pragma once

// The two kernels that shift the tiles' bits into place and stuff them.

#include "backends/cuda/kernels/scan.h"
#include "encoder/jpeg/markers.h"

namespace mjpegd::cuda {

/// The bytes of the scan that end in a tile. The first may begin in the tile before, and the last
/// of an interval is padded with ones.
class TileBytes {
 public:
  MJPEGD_DEVICE TileBytes(const Work& work, int tile)
      : words_(work.words + tile * work.tile_words), bits_(work.bits.sizes[tile]) {
    const int per_interval = work.tiling.per_interval();
    const bool last = tile == work.tiling.tiles() - 1;
    if (last || tile % per_interval == per_interval - 1)
      marker_ = jpeg::closing_marker(tile / per_interval, last);
    shift_ = (work.bits.starts[tile] - work.bits.starts[tile - tile % per_interval]) % 8;
    count_ = (shift_ + bits_ + (marker_ != 0 ? 7 : 0)) / 8;
    if (shift_ != 0) {
      // That tile is a full one, so it has more than one word.
      const std::uint32_t end = work.bits.sizes[tile - 1] - 1;
      const std::uint32_t* tail = words_ - work.tile_words + end / 32;
      carry_ = __funnelshift_r(tail[0], tail[-1], 31 - end % 32);
    }
  }

  [[nodiscard]] MJPEGD_DEVICE std::uint32_t quads() const { return divide_up(count_, 4U); }

  /// Calls `put(byte)` for each of four bytes, for the stuffing, and after the last for the marker.
  template <class Put>
  MJPEGD_DEVICE void write_quad(std::uint32_t quad, Put put) const {
    if (quad >= quads()) return;
    std::uint32_t bytes = __funnelshift_r(word(quad), quad == 0 ? carry_ : word(quad - 1), shift_);
    const std::uint32_t left = shift_ + bits_ - 32 * quad;
    if (left < 32) bytes |= ~0U >> left;
    for (std::uint32_t i = 4 * quad; i < std::min(4 * quad + 4, count_); ++i, bytes <<= 8) {
      put(bytes >> 24);
      if (bytes >> 24 == 0xFF) put(0);
    }
    if (marker_ != 0 && quad == quads() - 1) {
      put(0xFF);
      put(marker_);
    }
  }

  [[nodiscard]] MJPEGD_DEVICE std::uint32_t quad_size(std::uint32_t quad) const {
    std::uint32_t size = 0;
    write_quad(quad, [&](std::uint32_t /*byte*/) { ++size; });
    return size;
  }

 private:
  [[nodiscard]] MJPEGD_DEVICE std::uint32_t word(std::uint32_t i) const {
    return 32 * i < bits_ ? words_[i] : 0;
  }

  const std::uint32_t* words_;
  std::uint32_t bits_;
  std::uint32_t shift_ = 0;
  std::uint32_t carry_ = 0;  ///< Its low `shift_` bits begin the first byte.
  std::uint32_t count_ = 0;
  std::uint32_t marker_ = 0;  ///< Zero unless the tile ends an interval.
};

struct MergeKernel {
  static constexpr int kMaxThreads = 256;
  static constexpr int kBlocksAtOnce = 4;
  static int blocks(const Work& work) { return work.tiling.tiles(); }
  static int threads(const Work& /*work*/) { return kMaxThreads; }
};

/// Finds how many bytes each tile comes to, and so where it goes.
struct MeasureTiles : MergeKernel {
  Scan<std::uint32_t, kMaxThreads> sizes;
  TileTally<kMaxThreads> tally;

  template <class Block>
  MJPEGD_DEVICE void run(const Block& block, const Work& work) {
    const TileBytes bytes(work, block.index());
    block.each([&](int thread) {
      std::uint32_t size = 0;
      for (std::uint32_t quad = thread; quad < bytes.quads(); quad += kMaxThreads)
        size += bytes.quad_size(quad);
      sizes.values[thread] = size;
    });
    sizes.run(block);
    tally.add(block, work, work.bytes, sizes.total());
  }
};

/// Writes the finished scan straight into host memory, so no copy has to wait to learn its size.
struct ScatterTiles : MergeKernel {
  static constexpr std::uint32_t kChunk = sizeof(uint4);

  Scan<std::uint32_t, kMaxThreads> sizes;
  /// Aligned as the destination is, so that the bus sees whole 16-byte stores.
  alignas(kChunk) std::array<std::uint8_t, 8 * kMaxThreads + 2 * kChunk> staged;

  template <class Block>
  MJPEGD_DEVICE void run(const Block& block, const Work& work) {
    const std::uint64_t total = work.bytes.starts[work.tiling.tiles()];
    if (block.index() == 0) {
      block.each([&](int thread) {
        if (thread == 0) *work.scan_bytes = total;
      });
    }
    if (total > work.capacity) return;

    const TileBytes bytes(work, block.index());
    std::uint64_t position = work.bytes.starts[block.index()];
    for (std::uint32_t first = 0; first < bytes.quads(); first += kMaxThreads) {
      block.each([&](int thread) { sizes.values[thread] = bytes.quad_size(first + thread); });
      sizes.run(block);
      const std::uint32_t begin = position % kChunk;
      const std::uint32_t end = begin + sizes.total();
      block.each([&](int thread) {
        std::uint32_t next = begin + sizes.before(thread);
        bytes.write_quad(first + thread, [&](std::uint32_t byte) {
          staged[next++] = static_cast<std::uint8_t>(byte);
        });
      });
      block.each([&](int thread) { send(thread, begin, end, work.scan + position - begin); });
      position += end - begin;
    }
  }

 private:
  /// The first threads send a whole chunk each, and the last warp the odd bytes at the two ends.
  MJPEGD_DEVICE void send(std::uint32_t thread, std::uint32_t begin, std::uint32_t end,
                          std::uint8_t* out) const {
    const std::uint32_t whole_begin = std::min(round_up(begin, +kChunk), end);
    const std::uint32_t whole_end = std::max(end / kChunk * kChunk, whole_begin);
    if (const std::uint32_t at = whole_begin + thread * kChunk; at < whole_end) {
      *reinterpret_cast<uint4*>(out + at) = *reinterpret_cast<const uint4*>(&staged[at]);
    }
    if (thread < kMaxThreads - 2 * kChunk) return;
    const bool head = thread < kMaxThreads - kChunk;
    const std::uint32_t at = (head ? begin : whole_end) + thread % kChunk;
    if (at < (head ? whole_begin : end)) out[at] = staged[at];
  }
};

}  // namespace mjpegd::cuda
