#pragma once

#include "encoder/base/frame.h"

namespace mjpegd {

/// Decodes with libjpeg-turbo, on any thread. `to` has the JPEG's unpacked format, and its size or
/// a half, a quarter or an eighth of it, rounded up.
Result<> decode_jpeg(const Frame& from, Frame& to);

/// Decodes a CMYK or YCCK JPEG of that size into tight rows of four inks.
Result<> decode_inks(std::span<const std::uint8_t> jpeg, Size size, std::uint8_t* inks);

}  // namespace mjpegd
