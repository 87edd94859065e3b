#pragma once

#include <array>

#include "encoder/base/frame.h"

namespace mjpegd::filters {

/// A deviation for each channel, in 8-bit levels.
using Noise = std::array<double, 3>;

/// An estimate below this is the grain of clean footage, or its rounding.
inline constexpr double kLeastNoise = 1.75;

/// The deviation of each channel's white noise, from a few hundred patches. It is
/// 0 if a channel is under 10x10, or if four fifths of the picture are black or blown out.
Noise estimate_noise(const Frame& frame);

}  // namespace mjpegd::filters
