#pragma once

#include "encoder/j2k/block.h"
#include "encoder/j2k/contexts.h"
#include "encoder/steps/subbands.h"

namespace mjpegd::j2k {

// In these two, integers take the reversible transform and floats the irreversible one.

/// Takes one channel as it is, or three through the colour transform.
template <class T>
struct Import {
  int count = 0;
  std::array<Plane<T>, 3> from;
  std::array<Plane<T>, 3> to;

  [[nodiscard]] Size extent() const { return to[0].size; }
};

template <class T>
struct Lift : Subbands<T> {};

/// A step over a list, in which each item is one tile.
struct ForEach {
  static constexpr Size kTile = {1, 1};
  int count = 0;

  [[nodiscard]] Size extent() const { return {count, 1}; }
};

struct SurveyBlocks : ForEach {
  const Block* blocks = nullptr;
  Magnitudes* magnitudes = nullptr;
};

struct CodeBlocks : ForEach {
  const Block* blocks = nullptr;
  CodedBlock* coded = nullptr;
  const CoderTables* tables = nullptr;
  bool measures = false;   ///< Whether the gains are wanted.
  int skipped_planes = 0;  ///< How many low planes to leave out, if it `measures`.
};

/// Joins what is kept of the blocks' codes.
struct JoinCodes : ForEach {
  const Block* blocks = nullptr;
  const std::uint64_t* starts = nullptr;  ///< One more than there are blocks.
  std::uint8_t* out = nullptr;
};

/// The bands of a cube.
struct Cube {
  Plane<float> first;
  std::size_t band_bytes = 0;
  int bands = 0;

  [[nodiscard]] MJPEGD_SHARED Plane<float> operator[](int band) const {
    Plane<float> plane = first;
    plane.data += band * band_bytes;
    return plane;
  }
};

/// Picks the same pixels from each band, spread over the picture.
struct SampleBands : ForEach {
  Cube cube;
  Plane<std::uint16_t> picks;  ///< A row for each band.
};

/// Row i of `sums` gets the sum of products of band i with each band up to it, and then its own
/// sum.
struct SumProducts : ForEach {
  Plane<std::uint16_t> picks;
  std::uint64_t* sums = nullptr;
};

/// Takes the bands to the eigen-bands.
struct Project {
  static constexpr Size kTile = {256, 1};
  Cube from;
  Cube to;
  const float* matrix = nullptr;  ///< A row for each eigen-band, and then a row of means.

  [[nodiscard]] Size extent() const { return to.first.size; }
};

}  // namespace mjpegd::j2k
