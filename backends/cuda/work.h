#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/tuning.h"
#include "encoder/jpeg/huffman.h"
#include "encoder/jpeg/quantizer.h"
#include "encoder/jpeg/survey.h"
#include "encoder/steps/step.h"

namespace mjpegd::cuda {

inline constexpr int kWarp = 32;

/// Cuts a scan into tiles, one for each thread block. No tile crosses a restart marker.
struct Tiling {
  /// A warp has a lane for each, and one for the MCU before them, which gives the DC predictors.
  static constexpr int kMcus = kWarp - 1;

  int mcus = 0;
  int interval = 0;

  [[nodiscard]] MJPEGD_SHARED int per_interval() const { return divide_up(interval, +kMcus); }
  [[nodiscard]] MJPEGD_SHARED int tiles() const {
    return mcus / interval * per_interval() + divide_up(mcus % interval, +kMcus);
  }
  [[nodiscard]] MJPEGD_SHARED jpeg::McuRange tile(int index) const {
    const int into_interval = index % per_interval() * kMcus;
    const int first = index / per_interval() * interval + into_interval;
    return {first, std::min(std::min(+kMcus, interval - into_interval), mcus - first)};
  }
};

struct alignas(16) Tables {
  jpeg::Quantizers quantizers;
  jpeg::Codes codes;
};

/// A size for each tile, and their running sum, which the last block of a launch makes.
struct TileSums {
  std::uint32_t* sizes = nullptr;
  std::uint64_t* starts = nullptr;  ///< One more than there are tiles.
};

/// The arguments of every JPEG kernel. Pointers are to device memory, but for the last two.
struct Work {
  jpeg::Source source;
  bool vector_loads = false;  ///< The source is YUV or grey on the JPEG's grid, with aligned rows.
  const Tables* tables = nullptr;

  jpeg::Survey survey;
  jpeg::Histogram* histogram = nullptr;

  Tiling tiling;
  std::uint32_t* words = nullptr;  ///< Each tile's bits, unstuffed, the first highest.
  std::size_t tile_words = 0;
  TileSums bits;
  TileSums bytes;                     ///< Stuffing and markers included.
  std::uint32_t* arrivals = nullptr;  ///< Zero between launches.

  std::size_t capacity = 0;
  std::uint8_t* scan = nullptr;         ///< Pinned host memory. Left alone if it is too small.
  std::uint64_t* scan_bytes = nullptr;  ///< Pinned host memory.
};

}  // namespace mjpegd::cuda
