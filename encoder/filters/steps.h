#pragma once

#include <array>
#include <cstdint>

#include "encoder/steps/subbands.h"

namespace mjpegd::filters {

/// Copies a plane, moved by `from.shift`.
struct Copy {
  Plane<std::int32_t> from;
  Plane<std::int32_t> to;

  [[nodiscard]] Size extent() const { return to.size; }
};

/// The next level of a Gaussian pyramid.
struct Reduce {
  Plane<std::int16_t> fine;
  Plane<std::int16_t> coarse;

  [[nodiscard]] Size extent() const { return {2 * coarse.size.width, 2 * coarse.size.height}; }
};

/// Forms a Laplacian level, filters it, and reconstructs. Since that is linear, the levels hand on
/// only their corrections, and no Laplacian is ever stored.
struct Smooth {
  Plane<std::int16_t> fine;
  Plane<std::int16_t> coarse;
  Plane<std::int16_t> coarse_correction;  ///< The coarsest level has none.
  Plane<std::int16_t> out;  ///< Gets the correction, or the picture if it is a channel.

  // The level is scaled so that a neighbour's weight ends at a difference of 256.
  int shift = 0;
  int scale = 0;    ///< After the shift, in 32768ths.
  int unscale = 0;  ///< A sixteenth of the inverse of the scaling, in 32768ths.

  [[nodiscard]] Size extent() const { return fine.size; }
};

/// The filter over time tells movement from noise for each square of so many samples a side.
inline constexpr int kCellSide = 4;

/// The mean difference in each cell between a picture and the average of those before it.
struct CompareCells {
  Plane<std::int16_t> picture;
  Plane<std::int16_t> average;  ///< In whole cells.
  Plane<std::int16_t> differences;

  [[nodiscard]] Size extent() const { return average.size; }
};

/// How much of the average each cell keeps, in 32768ths. That grows while the cell is still, and
/// falls to nothing where the differences around it reach twice the noise.
struct WeighCells {
  Plane<std::int16_t> differences;
  Plane<std::int16_t> weights;       ///< Those of the frame before, which it replaces.
  Plane<std::int16_t> luma_weights;  ///< Only for chroma, which keeps no more than luma.
  Point luma_shift;                  ///< log2 of luma's cells to one of these.
  int noise = 0;  ///< The deviation, as the samples are scaled; 0 to keep nothing.

  [[nodiscard]] Size extent() const { return weights.size; }
};

/// Moves the average towards the picture, and then replaces the picture with it.
struct Blend {
  Plane<std::int16_t> picture;
  Plane<std::int16_t> average;
  Plane<std::int16_t> weights;
  int noise = 0;

  [[nodiscard]] Size extent() const { return picture.size; }
};

/// Daubechies' scaling filter with four vanishing moments. The other three filters follow from it.
inline constexpr std::array kDaubechies4 = {
    0.23037781330889650F,  0.71484657055291565F, 0.63088076792985890F, -0.02798376941685985F,
    -0.18703481171909309F, 0.03084138183556076F, 0.03288301166688520F, -0.01059740178506903F};

/// With mirrored edges, a filter bank has a few more coefficients than samples.
constexpr Size band_size(Size picture) {
  constexpr int kSpare = kDaubechies4.size() - 1;
  return {(picture.width + kSpare) / 2, (picture.height + kSpare) / 2};
}

struct Analyse : Subbands<float> {};

/// The inverse, which first shrinks each detail by the energy of its 3x3 neighbourhood.
struct Synthesise : Subbands<float> {
  float noise_energy = 0;  ///< A neighbourhood with no more than this is erased.

  [[nodiscard]] Size extent() const { return picture.size; }
};

}  // namespace mjpegd::filters
