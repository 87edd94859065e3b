#pragma once

#include "engine/engine.h"

namespace mjpegd {

/// Decodes on any thread: with our own decoder, or else with libjpeg-turbo. `to` has the JPEG's
/// unpacked format, at the size that `how` gives.
Result<> decode_jpeg(const Frame& from, const JpegDecoding& how, Frame& to);

/// Decodes a CMYK or YCCK JPEG of that size into tight rows of four inks.
Result<> decode_inks(std::span<const std::uint8_t> jpeg, Size size, std::uint8_t* inks);

}  // namespace mjpegd
