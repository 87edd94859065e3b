#pragma once

#include <algorithm>
#include <cmath>

#include "tests/support/frames.h"

namespace mjpegd::test {

/// A level of an endless picture with plain and textured parts, which can be shifted by fractions.
inline double landscape(double x, double y) {
  const double texture = std::sin(0.9 * x + 2 * std::sin(0.31 * y)) * std::sin(0.7 * y + 0.13 * x);
  return 125 + 30 * std::sin(0.021 * x + 0.017 * y) +
         50 * texture * std::max(std::sin(0.043 * x) * std::sin(0.037 * y + 1), 0.0);
}

/// A frame of `level(channel, x, y)`, in 8-bit levels, with a camera's noise of that deviation:
/// each sample shares some of it with its neighbours.
template <class Level>
std::shared_ptr<Frame> film(const FrameFormat& format, double noise, unsigned seed, Level level) {
  Random random(seed);
  const int pitch = format.width + 1;
  std::vector<int> white(static_cast<std::size_t>(pitch) * (format.height + 1) + 3 * pitch);
  std::ranges::generate(white, [&] { return between(random, -100, 100); });
  auto frame = guarded_frame(format);
  paint(*frame, [&](int c, int x, int y) {
    const int at = (y + c) * pitch + x;
    const double grain =
        (white[at] + white[at + 1] + white[at + pitch] + white[at + pitch + 1]) / 116.0;
    return static_cast<int>(std::clamp(level(c, x, y) + noise * grain + 0.5, 0.0, 255.0) * 256);
  });
  return frame;
}

}  // namespace mjpegd::test
