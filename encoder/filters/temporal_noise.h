#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "encoder/filters/noise.h"

namespace mjpegd::filters {

/// Measures noise by how a hundred patches change from frame to frame. Unlike estimate_noise(), it
/// sees noise in which neighbours are alike; but it takes a camera's movement for noise too.
class TemporalNoiseMeter {
 public:
  /// What the patches say of the camera.
  enum class Camera : std::uint8_t { still, doubtful, moving };

  struct Reading {
    Noise noise{};  ///< It is 0 for a channel under 16x16, or nearly all black or blown out.
    Camera camera = Camera::still;
  };

  /// Without `judges`, it assumes that the camera is still.
  explicit TemporalNoiseMeter(bool judges) : judges_(judges) {}

  /// The frames must be of one format. Each is read at `shift`. The first gives nothing.
  std::optional<Reading> measure(const Frame& frame, Point shift);

  static constexpr int kSide = 16;
  using Patch = std::array<std::int16_t, std::size_t{kSide} * kSide>;

 private:
  /// The patches of a channel: in this frame, the one before, and the one before that.
  using History = std::array<std::vector<Patch>, 3>;

  bool judges_;
  std::array<History, 3> channels_;
  int frames_ = 0;  ///< Up to 3.
};

}  // namespace mjpegd::filters
