#pragma once

#include <memory>

#include "engine/engine.h"

namespace mjpegd {

/// libavfilter's yadif, which keeps the first field of each frame. It holds no frame back.
std::unique_ptr<PictureFilter> make_deinterlacer();

/// From HLG or PQ to the colours of sRGB, through libavfilter's zscale and tonemap.
std::unique_ptr<PictureFilter> make_tone_mapper();

}  // namespace mjpegd
