#pragma once

#include <optional>
#include <string>

#include "encoder/frame.h"
#include "encoder/result.h"
#include "encoder/settings.h"
#include "proto/mask.h"
#include "proto/reshaping.h"

namespace mjpegd {

/// The grey samples that become black and white. With neither set, each frame's own are found.
struct Levels {
  int black = 0;
  int white = 0;

  bool operator==(const Levels&) const = default;
};

/// All the output keys: how a stream's frames become packets.
struct Recipe {
  /// The keys that have a value even when nobody gave them. Giving one rules out passthrough.
  struct Given {
    bool quality = false;
    bool coding = false;
    bool sampling = false;
    bool restart = false;

    bool operator==(const Given&) const = default;
  };

  std::optional<Ratio> fps;       ///< A ceiling.
  std::optional<Ratio> idle_fps;  ///< A ceiling while nothing moves.
  Mask mask;
  Reshaping reshaping;
  Settings settings;
  bool deinterlace = false;
  std::optional<Levels> levels;
  bool passthrough = true;
  Given given;

  bool operator==(const Recipe&) const = default;
};

/// Refuses what makes no sense together, or for such frames.
Result<> check_recipe(const Recipe& recipe, const FrameFormat& format);

/// Whether such frames go out as the JPEGs that they came as.
bool passes_through(const Recipe& recipe, const FrameFormat& format);

/// A warning if such frames would show combs, and else nothing.
std::optional<std::string> interlacing_warning(const Recipe& recipe, const FrameFormat& format);

}  // namespace mjpegd
