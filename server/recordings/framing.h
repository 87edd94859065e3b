#pragma once

#include <optional>
#include <vector>

#include "encoder/packet.h"
#include "engine/geometry.h"
#include "engine/keys/recipe_patch.h"
#include "engine/plan.h"

namespace mjpegd {

/// What a recorded picture shows of its stream's whole picture. Each frame keeps that in its
/// comment, so that a later mask or crop can be placed on it, whatever the keys were then.
struct Framing {
  FrameFormat source;  ///< Upright. Only its size, its pixels and their aspect count.
  Rectangle window;
  Turn turn;
  std::vector<Rectangle> masked;  ///< In the source.
  bool loose = false;             ///< Nobody can tell where a place of the source is in it.
  bool has_caption = false;
  bool has_clock = false;

  static Framing of(const Plan& plan);

  /// For a picture that states none. `recipe` is what its output has now.
  static Framing guess(const FrameFormat& picture, const Recipe& recipe);

  static std::optional<Framing> parse(Fields fields);
  [[nodiscard]] Fields fields() const;
};

/// The packet's bytes as they are recorded, with their comment. `plan` may be null.
std::string with_recorded_comment(const Packet& packet, std::optional<std::int64_t> producers_pts,
                                  const Plan* plan);

/// Who asks for recorded frames, and with which keys.
struct PastViewer {
  RecipePatch keys;
  bool is_admin = false;  ///< It is not held to the stream's crop, caption and clock.
};

/// What must be done to a recorded picture for that viewer, under the stream's present recipe. It
/// fails if the picture might show what the stream now hides, and that can't be taken out.
Result<Recipe> recipe_for_past(const Framing& framing, Size picture, const Recipe& streams,
                               const PastViewer& viewer);

}  // namespace mjpegd
