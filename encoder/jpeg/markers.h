#pragma once

#include <cstdint>
#include <vector>

#include "encoder/jpeg/huffman.h"
#include "encoder/jpeg/quantizer.h"
#include "encoder/jpeg/source.h"

namespace mjpegd::jpeg {

/// The second byte of the marker that follows an interval: RSTn, or EOI after the frame's last.
MJPEGD_SHARED constexpr std::uint8_t closing_marker(int interval, bool last) {
  return static_cast<std::uint8_t>(last ? 0xD9 : 0xD0 + interval % 8);
}

/// All of a JFIF file that comes before the entropy-coded data.
std::vector<std::uint8_t> make_header(const Geometry& geometry, const FrameFormat& format,
                                      int restart, const Quantizers& quantizers,
                                      const HuffmanTables& huffman);

}  // namespace mjpegd::jpeg
