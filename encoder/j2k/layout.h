#pragma once

#include <vector>

#include "encoder/base/frame_format.h"
#include "encoder/j2k/block.h"
#include "encoder/settings.h"
#include "encoder/steps/area.h"

namespace mjpegd::j2k {

/// A quantizer's step, as a header has it.
struct StepSize {
  int exponent = 0;
  int mantissa = 0;
};

struct Band {
  int component = 0;
  int level = 0;  ///< 0 is the finest. The LL band has the coarsest.
  int orientation = 0;
  Size size;
  Size blocks;
  int first_block = 0;
  StepSize step_size;
  double step = 0;
  double weight = 0;  ///< The picture's squared error for an error of one step.
  int planes = 0;     ///< The standard's Mb.

  [[nodiscard]] Tiles tiles() const { return {size, {kBlockSide, kBlockSide}}; }
  [[nodiscard]] int end_block() const { return first_block + blocks.width * blocks.height; }
};

/// All that is decided before a sample is read: one tile, one layer, and one precinct for each
/// resolution.
struct Layout {
  static constexpr int kMaxLevels = 5;

  Layout(const FrameFormat& format, const Settings& settings);

  [[nodiscard]] Size component_size(int component) const;
  [[nodiscard]] int blocks() const { return bands.back().end_block(); }

  Size size;
  int components;
  int shift_x;  ///< log2 of the subsampling of all components but the first.
  int shift_y;
  bool reversible;
  bool colour_transform;
  bool eigen_bands;  ///< The components come from a KLT, so their samples are signed.
  int depth;
  int guard_bits;
  int levels = 0;
  int quality;
  /// In the order of the packets: by resolution, and then by component. The first packets have one
  /// band each, and the others three.
  std::vector<Band> bands;
};

}  // namespace mjpegd::j2k
