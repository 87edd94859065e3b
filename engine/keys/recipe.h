#pragma once

#include <optional>
#include <string>

#include "encoder/base/frame.h"
#include "encoder/base/result.h"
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

/// In rising order: `tagged` is for input that says that it is interlaced.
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
  Mask mask;
  Reshaping reshaping;
  Settings settings;
  int quality_percent =
      100;  ///< Of the quality that it would have. No key sets it: it is for `adapt`.
  Deinterlace deinterlace = Deinterlace::tagged;
  std::optional<Levels> levels;
  bool passthrough = true;
  Given given;

  bool operator==(const Recipe&) const = default;
};

/// Refuses what makes no sense together, or for such frames.
Result<> check_recipe(const Recipe& recipe, const FrameFormat& format);

/// Whether such frames go out as the JPEGs that they came as.
bool passes_through(const Recipe& recipe, const FrameFormat& format);

/// What comes of its key `deinterlace`, since nothing may change a lossless picture unasked.
Deinterlace deinterlacing(const Recipe& recipe);
bool applies_to(Deinterlace deinterlace, const FrameFormat& format);

/// Whether browsers would show such frames squeezed, unless the recipe had `square_pixels`.
bool is_squeezed(const Recipe& recipe, const FrameFormat& upright);

/// The tables that a frame keeps if it is coded again. Null if it has none, or a key rules.
const jpeg::QuantizationTables* kept_tables(const Recipe& recipe, const FrameStamp& stamp);

}  // namespace mjpegd
