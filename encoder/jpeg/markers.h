#pragma once

#include <cstdint>
#include <vector>

#include "encoder/jpeg/huffman.h"
#include "encoder/jpeg/quantizer.h"
#include "encoder/jpeg/source.h"

namespace mjpegd::jpeg {

/// The second bytes of markers, with the names of T.81 table B.1.
enum Marker : std::uint8_t {
  sof0 = 0xC0,
  sof1 = 0xC1,
  sof2 = 0xC2,
  dht = 0xC4,
  sof9 = 0xC9,
  sof10 = 0xCA,
  dac = 0xCC,
  sof15 = 0xCF,
  rst0 = 0xD0,
  rst7 = 0xD7,
  soi = 0xD8,
  eoi = 0xD9,
  sos = 0xDA,
  dqt = 0xDB,
  dnl = 0xDC,
  dri = 0xDD,
  app0 = 0xE0,
  app1 = 0xE1,
  app2 = 0xE2,
  app14 = 0xEE,
  app15 = 0xEF,
  jpeg_ls = 0xF7,
  comment = 0xFE,
};

/// The second byte of the marker that follows an interval: RSTn, or EOI after the frame's last.
MJPEGD_SHARED constexpr std::uint8_t closing_marker(int interval, bool last) {
  return static_cast<std::uint8_t>(last ? +eoi : rst0 + interval % 8);
}

/// All of a JFIF file that comes before the entropy-coded data.
std::vector<std::uint8_t> make_header(const Geometry& geometry, const FrameFormat& format,
                                      int restart, const Quantizers& quantizers,
                                      const HuffmanTables& huffman);

}  // namespace mjpegd::jpeg
