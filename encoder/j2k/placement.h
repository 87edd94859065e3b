#pragma once

#include <vector>

#include "encoder/j2k/layout.h"
#include "encoder/steps/step.h"

namespace mjpegd::j2k {

/// Where all of a frame's work lies in a back end's memory, and the steps that do it.
struct Placement {
  /// The covariance is that of at most so many pixels.
  static constexpr int kMostPicks = 8192;

  Placement(const Frame& frame, const Layout& layout, const std::uint8_t* pixels, Arena& workspace);

  std::vector<Block> blocks;  ///< To be sent to `coding.blocks`.

  // Only for eigen-bands.
  SampleBands sampling;
  SumProducts summing;
  float* matrix = nullptr;

  Stages transforms;  ///< From the frame to the coefficients.
  SurveyBlocks survey;
  CodeBlocks coding;
  JoinCodes joining;
};

}  // namespace mjpegd::j2k
