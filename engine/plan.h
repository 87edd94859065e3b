#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "encoder/base/frame.h"
#include "encoder/base/result.h"
#include "engine/keys/recipe.h"

namespace mjpegd {

/// What makes a frame into the upright pixels that the filters and the back ends read.
struct Conversion {
  static constexpr int kMostShrink = 8;

  int shrink = 1;  ///< A JPEG is decoded at its size divided by this: 1, 2, 4 or 8.
  Mask mask;
  bool tone_map = false;
  std::optional<Levels> levels;

  bool operator==(const Conversion&) const = default;
};

/// A filter and the pixels that it works on.
struct Filtering {
  Conversion conversion;
  Filters filters;
  bool held = false;  ///< `hold` has been applied to them.

  bool operator==(const Filtering&) const = default;
};

/// The work that depends on earlier frames. The Preprocessor does it in order, and once for all
/// the plans of a producer.
struct Preparation {
  Mask mask;  ///< It hides what the steps below must not see or remember.
  bool deinterlace = false;
  bool stabilize = false;  ///< Finds the frame's shake.
  bool compare = false;    ///< Finds out whether it has the pixels of the frame before.
  bool remember = false;   ///< Keeps it, so that the next frame can be compared with it.
  bool read_scene = false;
  bool hold = false;
  std::optional<Levels> levels;        ///< The scene is seen with these, and held with them.
  std::optional<Filtering> denoising;  ///< Set for the temporal denoiser.

  /// Adds what another plan needs, but keeps its own mask.
  void add(const Preparation& other);

  bool operator==(const Preparation&) const = default;
};

/// All that happens to frames of one format under one recipe, in the order of its members.
struct Plan {
  enum class Route : std::uint8_t {
    refuse,  ///< The recipe does not suit such frames, and `refusal` says why.
    pass,    ///< Each goes out as the JPEG that it came as.
    /// Only the blocks under its mask and its text are coded again. A JPEG that turns out not to
    /// allow that is encoded.
    splice,
    encode,
  };

  Recipe recipe;
  FrameFormat format;
  Route route = Route::encode;
  Error refusal{};

  Preparation preparation;
  Conversion conversion;  ///< It shrinks as far as leaves enough pixels for `geometry`.
  Filters filters;
  bool reshapes = false;  ///< The picture or its rate changes after the filters.
  Geometry geometry;
  Ratio rate;  ///< Of the packets. With `fps`, fewer frames share the bitrate.

  [[nodiscard]] Result<> checked() const { return route == Route::refuse ? refusal : Result<>(); }

  /// How a frame is encoded. This adds what only the frame knows: its camera's tables, and the
  /// true time since the frame before.
  [[nodiscard]] Settings settings_for(const FrameStamp& stamp, Orientation as_it_came) const;
};

/// What a JPEG's pixels are made with.
Conversion conversion_for_jpeg(const FrameFormat& format, const Mask& mask,
                               std::optional<Levels> levels);

/// Decides all that a recipe does to such frames. It is a pure function.
Plan plan(const Recipe& recipe, const FrameFormat& format);

/// The same for a card, which is drawn at the size that such frames would have had.
Plan plan_card(const Recipe& recipe, const FrameFormat& format);

/// Keeps the latest plan, so that planning happens only when the recipe or the format changes.
class PlanCache {
 public:
  explicit PlanCache(Plan (*planner)(const Recipe&, const FrameFormat&) = plan)
      : planner_(planner) {}

  const std::shared_ptr<const Plan>& get(const Recipe& recipe, const FrameFormat& format) {
    if (!plan_ || plan_->recipe != recipe || plan_->format != format)
      plan_ = std::make_shared<const Plan>(planner_(recipe, format));
    return plan_;
  }

 private:
  Plan (*planner_)(const Recipe&, const FrameFormat&);
  std::shared_ptr<const Plan> plan_;
};

}  // namespace mjpegd
