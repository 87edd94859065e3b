#pragma once

#include <optional>

#include "encoder/settings.h"
#include "engine/keys/mask.h"
#include "engine/keys/reshaping.h"

namespace mjpegd {

/// The grey samples that become black and white. With neither set, each frame's own are found.
struct Levels {
  int black = 0;
  int white = 0;

  bool operator==(const Levels&) const = default;
};

/// `tagged` is for input that says that it is interlaced.
enum class Deinterlace : std::uint8_t { off, tagged, on };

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
  bool hold = false;              ///< Regions that change only by noise keep their last pixels.
  Mask mask;
  Reshaping reshaping;
  Settings settings;
  int quality_percent = 100;  ///< Only `adapt` lowers it, and with it the quality.
  int least_quality = 1;      ///< That does not take the quality below this.
  Deinterlace deinterlace = Deinterlace::tagged;
  std::optional<Levels> levels;
  bool passthrough = true;
  Given given;

  bool operator==(const Recipe&) const = default;
};

}  // namespace mjpegd
