#pragma once

// libjpeg rounds each pixel to whole levels of YCbCr, and the kernels round to quarters. Over an
// area of one colour, that difference does not average out: decoders round a half upwards, which
// would cost over 1 dB. So such an area gets just the DCs that libjpeg gives it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "encoder/jpeg/coded_regions.h"
#include "encoder/jpeg/quantizer.h"
#include "encoder/jpeg/source.h"

namespace mjpegd::preload {

/// Whether all pixels of an MCU of a strip of packed RGB are the same.
inline bool is_flat(const jpeg::Source& strip, int mcu) {
  const jpeg::Source::Channel& pixels = strip.channels[0];
  const int left = mcu * strip.mcu_width(0);
  const int width = std::min(strip.mcu_width(0), strip.picture_width - left);
  const int height = std::min(strip.mcu_height(0), strip.picture_height);
  const std::uint8_t* top = pixels.at(left, 0);
  // Two corners tell most MCUs of a photograph at once.
  if (std::memcmp(top, pixels.at(left + width - 1, height - 1), 3) != 0) return false;
  const std::size_t bytes = static_cast<std::size_t>(width) * pixels.step;
  if (std::memcmp(top, top + pixels.step, bytes - pixels.step) != 0) return false;
  for (int y = 1; y < height; ++y) {
    if (std::memcmp(top, pixels.at(left, y), bytes) != 0) return false;
  }
  return true;
}

/// The quantized DCs that libjpeg gives to blocks of one colour.
inline jpeg::Predictors flat_dcs(int red, int green, int blue, const jpeg::Quantizers& quantizers) {
  const auto quantize = [&](int level, int table_class) {
    const int step = quantizers[table_class].steps[0];
    return (8 * level + (level < 0 ? -step : step) / 2) / step;
  };
  // These are JFIF's weights in 65536ths. A half rounds up in luma, and down in chroma.
  return {quantize(((19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16) - 128, 0),
          quantize((-11059 * red - 21709 * green + 32768 * blue + 0x7FFF) >> 16, 1),
          quantize((32768 * red - 27439 * green - 5329 * blue + 0x7FFF) >> 16, 1)};
}

}  // namespace mjpegd::preload
