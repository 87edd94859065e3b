#pragma once

#include <memory>
#include <string_view>

#include "engine/engine.h"

namespace mjpegd {

/// libavfilter's yadif, which keeps the first field of each frame. It holds no frame back.
std::unique_ptr<PictureFilter> make_deinterlacer();

/// From HLG or PQ to the colours of sRGB, through libavfilter's zscale and tonemap.
std::unique_ptr<PictureFilter> make_tone_mapper();

/// From SDR with other primaries to BT.709's primaries and matrix, in the same pixel format and
/// range. It may work in place. The arguments are FFmpeg's names.
std::unique_ptr<PictureFilter> make_gamut_mapper(std::string_view primaries,
                                                 std::string_view transfer);

/// To 8-bit RGB or grey in full range, as the frame that it fills has it, with no change of colour.
std::unique_ptr<PictureFilter> make_rgb_converter();

}  // namespace mjpegd
