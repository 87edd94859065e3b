#pragma once

#include "encoder/base/frame.h"

namespace mjpegd {

/// Whether a raw frame of 8 bits was drawn by a program, in all or in a good part. What a camera
/// sees has noise and soft shading, whereas a screen has exactly equal pixels up to sharp edges.
bool looks_like_screen(const Frame& frame);

}  // namespace mjpegd
