#pragma once

#include "server/modules/ffmpeg/ffmpeg.h"

namespace mjpegd {

/// Lays a frame over white, by the alpha of the picture that it was made from, if that has any.
void lay_over_white(const AVFrame& picture, Frame& frame);

}  // namespace mjpegd
