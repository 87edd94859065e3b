#pragma once

#include <cstdint>
#include <optional>

#include "encoder/jpeg/quantizer.h"

namespace mjpegd::jpeg {

/// Looks for a scale at which a frame's size falls within a window. It uses integers only, so every
/// machine takes the same steps.
class ScaleSearch {
 public:
  struct Window {
    std::int64_t least = 0;  ///< Bytes.
    std::int64_t most = 0;
    Scale finest = 0;
  };

  ScaleSearch(const Window& window, Scale first) : window_(window), scale_(first) {}

  /// The scale to try; once the search is over, the last one tried.
  [[nodiscard]] Scale scale() const { return scale_; }

  /// Takes the size at `scale()`. True if there is another scale to try. Each size within
  /// `Window::most` comes from a finer scale than the one before, and the search ends without
  /// such a size only when the coarsest scale has been tried.
  bool step(std::int64_t bytes);

 private:
  /// Size falls roughly as the square root of the scale, so `ease`, the square of the aim over the
  /// size, is nearly linear in it.
  struct Trial {
    Scale scale;
    std::int64_t ease;
  };

  [[nodiscard]] Scale interpolate(Trial fine, Trial coarse) const;
  [[nodiscard]] Scale extrapolate(Trial trial) const;

  Window window_;
  Scale scale_;
  int trials_ = 0;
  std::optional<Trial> too_large_;
  std::optional<Trial> too_small_;
};

}  // namespace mjpegd::jpeg
