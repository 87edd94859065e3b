#pragma once

#include "encoder/frame.h"

namespace mjpegd::filters {

/// The deviation of a channel's white noise, in 8-bit levels, from a few hundred patches. It is 0
/// where over a third of the picture is perfectly smooth, and for pictures under 10x10.
double estimate_noise(const Frame& frame, int channel);

}  // namespace mjpegd::filters
