#pragma once

#include "encoder/base/frame.h"

namespace mjpegd {

/// Unpacks the rows from `top` to before `bottom`, of each band. `to` has the unpacked_format().
/// A Bayer mosaic is interpolated bilinearly.
void unpack_rows(const Frame& from, Frame& to, int top, int bottom);

}  // namespace mjpegd
