#pragma once

#include <cstdint>

namespace mjpegd::preload {

/// That a picture was taken, or why it was left to libjpeg.
enum class Outcome : std::uint8_t {
  taken,
  library,
  processor,
  size,
  precision,
  scans,
  arithmetic,
  colours,
  smoothing,
  sampling,
  quantization,
  huffman,
};

/// Counts a picture. With MJPEGD_PRELOAD_VERBOSE, the first of each outcome gets a line on standard
/// error, and the counts follow when the process exits.
void report(Outcome outcome);

}  // namespace mjpegd::preload
