#pragma once

#include "encoder/base/frame.h"

namespace mjpegd {

/// Decodes with libjpeg-turbo, on any thread. `to` has the JPEG's unpacked format, and its size or
/// a half, a quarter or an eighth of it, rounded up.
Result<> decode_jpeg(const Frame& from, Frame& to);

}  // namespace mjpegd
