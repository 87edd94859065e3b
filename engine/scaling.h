#pragma once

#include <optional>

#include "encoder/base/frame.h"
#include "encoder/base/worker_pool.h"
#include "encoder/resampling.h"
#include "engine/keys/reshaping.h"

namespace mjpegd {

/// What such frames are scaled into, turned into and drawn on. A quarter turn would make 4:2:2 into
/// 4:4:0, which few decode.
const PixelFormat* scalable_format(const FrameFormat& format, bool quarter_turn);

/// Scales `from`, and turns and then mirrors it, into `to`. That is planar, in 8 bits, of the same
/// family, and from a FrameAllocator. No side shrinks by more than Taps::kMostShrink.
///
/// The filter is a triangle that widens as the picture shrinks, so fine detail does not alias.
void scale_and_turn(const Frame& from, Frame& to, int degrees, std::optional<Flip> flip,
                    Resampling::Kernel kernel, WorkerPool& workers);

}  // namespace mjpegd
