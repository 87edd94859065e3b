#pragma once

#include "engine/engine.h"
#include "server/media/ffmpeg_filters.h"
#include "server/media/jpeg_decoder.h"
#include "server/media/lettering.h"
#include "server/media/sws_scaler.h"

namespace mjpegd {

/// What the program's engines decode, filter, scale and draw with.
inline constexpr PictureTools kPictureTools = {
    make_sws_scaler, draw_caption, draw_card, decode_jpeg, make_deinterlacer, make_tone_mapper};

}  // namespace mjpegd
