#pragma once

#include <array>

#include "encoder/frame.h"

namespace mjpegd::filters {

/// The deviation of each channel's white noise, in 8-bit levels, from a few hundred patches. It is
/// 0 if a channel is under 10x10, or if four fifths of the picture are black or blown out.
std::array<double, 3> estimate_noise(const Frame& frame);

}  // namespace mjpegd::filters
