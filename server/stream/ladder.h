#pragma once

#include <span>

#include "engine/keys/recipe_patch.h"

namespace mjpegd {

/// The ever smaller encodings of a rendition that viewers with `adapt` share. Rung 0 is the
/// rendition itself.
class Ladder {
 public:
  static constexpr int kSmallest = 6;
  /// A screen's only rung below the top. It keeps the size, and small text can still be read on it.
  static constexpr int kLegible = 7;
  static constexpr int kRungs = 8;

  /// `keys` are the viewer's. If they give a size, every rung keeps it.
  explicit Ladder(const RecipePatch& keys);

  [[nodiscard]] Recipe recipe(Recipe top, int rung) const;

  /// About what share of the top rung's bytes a rung takes.
  [[nodiscard]] double share(int rung) const;

  struct Rung {
    int quality;  ///< In percent of the top rung's, as is the size.
    int size;
    double share;
  };

 private:
  std::span<const Rung, kRungs> rungs_;
};

}  // namespace mjpegd
