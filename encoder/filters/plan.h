#pragma once

#include "encoder/filters/noise.h"
#include "encoder/settings.h"
#include "encoder/steps/step.h"

namespace mjpegd::filters {

/// The steps that steady and denoise one frame. Back ends only carry them out.
class Plan {
 public:
  /// The frame must outlive it.
  Plan(const Frame& frame, const Filters& filters);
  /// For noise that is known already.
  Plan(const Frame& frame, const Filters& filters, const Noise& noise);

  [[nodiscard]] bool changes_nothing() const;

  [[nodiscard]] std::size_t workspace_bytes() const;

  /// Describes the result, which has no padding and no bytes yet. It holds only a cube's first
  /// band.
  [[nodiscard]] const Frame& output() const { return output_; }

  /// Gives the result that frame's layout. The frames must differ only in where their samples lie.
  void lay_out_as(const Frame& frame) { output_ = {frame.format, frame.layout, output_.stamp}; }

  /// The addresses are the back end's: of the frame's bytes, the output's, and the workspace.
  [[nodiscard]] Stages stages(const std::uint8_t* pixels, std::uint8_t* out,
                              Arena& workspace) const;

 private:
  const Frame& frame_;
  Frame output_;
  Denoiser denoiser_;
  Point shift_;
  Noise noise_;
};

}  // namespace mjpegd::filters
