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

  /// Whether the frame would stay as it is.
  [[nodiscard]] bool idle() const;

  [[nodiscard]] std::size_t workspace_bytes() const;

  /// The result, without padding, which has no bytes yet. Of several bands it is the first.
  [[nodiscard]] const Frame& output() const { return output_; }

  /// Has the result laid out as that frame is, which differs only in where its samples lie.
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
