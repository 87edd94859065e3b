#pragma once

#include "engine/engine.h"
#include "server/media/lettering.h"
#include "server/media/sws_scaler.h"

namespace mjpegd {

/// What the program's engines scale and draw with.
inline constexpr ReshapingTools kReshapingTools = {make_sws_scaler, draw_caption, draw_card};

}  // namespace mjpegd
