#pragma once

#include "engine/engine.h"
#include "server/modules/modules.h"
#include "server/pictures/jpeg_decoder.h"
#include "server/pictures/lettering.h"

namespace mjpegd {

/// What the program's engines decode, filter and draw with.
inline constexpr PictureTools kPictureTools = {
    .draw_clock = draw_clock,
    .draw_card = draw_card,
    .draw_caption = draw_caption,
    .decode_jpeg = decode_jpeg,
    .make_deinterlacer =
        [] {
          return make_ffmpeg_filter(&FfmpegModule::make_deinterlacer,
                                    "interlaced video without deinterlace=off");
        },
    .make_tone_mapper =
        [] {
          return make_ffmpeg_filter(&FfmpegModule::make_tone_mapper,
                                    "HDR video without tonemap=off");
        },
    .check_recipe = check_modules};

}  // namespace mjpegd
