#pragma once

#include <pango/pango.h>

#include "server/modules/modules.h"

namespace mjpegd {

/// Draws a line that Pango has laid out with letters `laid_out_height` pixels high, so that they
/// are `height` high. It starts at column `left`, and stands on row `baseline`. Unlike Pango's own
/// renderer, it keeps no font and no glyph afterwards.
void paint_glyphs(const PangoLayoutLine& glyphs, int laid_out_height, int height, int left,
                  int baseline, TextLine& line);

}  // namespace mjpegd
