#pragma once

#include "engine/engine.h"
#include "server/media/ffmpeg_filters.h"
#include "server/media/jpeg_decoder.h"
#include "server/media/lettering.h"

namespace mjpegd {

/// What the program's engines decode, filter and draw with.
inline constexpr PictureTools kPictureTools = {draw_clock,  draw_card,         draw_caption,
                                               decode_jpeg, make_deinterlacer, make_tone_mapper};

}  // namespace mjpegd
